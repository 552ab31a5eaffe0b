"""What can be wrong with a source's files."""

from vqla_data.errors import first_few
from vqla_data.schema import Finding, FrameKey, Rule

UNREADABLE = Rule("unreadable", "error", "Correct the file, or leave the record out with --skip-invalid.")
NOT_UTF8 = Rule("not-utf8", "error", "Save the file as UTF-8 (in Excel: 'CSV UTF-8').")
NAME_NOT_UTF8 = Rule("name-not-utf8", "error", "Rename the file; `convmv` recodes a whole folder.")
TOO_LARGE = Rule("file-too-large", "error", "Split the file into several.")
IMAGE_CORRUPT = Rule("image-corrupt", "error", "Copy or download the image again.")
IMAGE_SIZE = Rule("image-size", "error", "Use the images that were labelled: on others the boxes would be misplaced.")
IMAGE_AMBIGUOUS = Rule("image-ambiguous", "error", "Give the folder that holds the labelled frames with --images.")
SIZE_UNKNOWN = Rule("size-unknown", "error", "Give the folder that holds the frames with --images.")
EMPTY = Rule("frame-empty", "warning", "Check that nothing is in view, or label it.")
NO_BOX = Rule("box-missing", "warning", "They are kept, and have no box to learn or score.")
REPEATED = Rule("frame-repeated", "error", "Remove one of them; if they are of two videos, give --video-pattern.")
COPIES = Rule("frame-copies", "warning", "They were left out: copies would count one frame several times in a score.")
GUESSED = Rule("videos-guessed", "info", "If a video is cut up or two are joined, give --video-pattern.")
LEAKING = Rule("source-split-leaks", "warning", "It was not used: this dataset is split by video.")


class BadRecord(Exception):
    """Raised inside `Source.record` to report a finding and go on with the next record."""

    def __init__(self, rule: Rule, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.rule, self.line = rule, line
        self.key: FrameKey | None = None


def leak(videos: list[str]) -> Finding:
    return LEAKING(f"the source's own split leaks: it puts {first_few(sorted(videos), 10)} on more than one side")
