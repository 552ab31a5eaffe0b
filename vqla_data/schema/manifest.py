"""What a dataset says about itself."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from vqla_data.schema.record import FORMAT_VERSION, Record
from vqla_data.schema.scene import Split
from vqla_data.schema.vocabulary import Vocabulary

Metric = Literal["accuracy", "vqa_accuracy", "wups"]
_VERSION_1_METRICS: dict[str, Metric] = {"vqa-v2": "vqa_accuracy", "nextqa": "wups"}


class BuildOptions(Record):
    """The flags of `vqla-data build`."""

    train: list[str] = []
    val: list[str] = []
    test: list[str] = []
    tools: list[str] = []
    questions: list[str] = Field([], description="Question types and tags, or `all`. Empty: the reader's own.")
    skip_invalid: bool = False
    only_on_disk: bool = Field(False, description="Leave out the frames whose image is not there.")
    images: Path | None = None
    vocabulary: Path | None = None
    video_pattern: str | None = None
    boxes: str | None = Field(None, description="For conversations: how the boxes in the text are written.")
    fps: float = Field(1.0, gt=0)
    max_frames: int | None = Field(None, gt=0)


class SourceFile(Record):
    """What became of one file of the source."""

    path: str
    skipped: str | None = Field(None, description="Why it was not read.")
    sha256: str | None = Field(None, description="Of a label file that was read.")


class SplitCounts(Record):
    frames: int = 0
    pairs: int = 0
    classes: dict[str, int] = Field({}, description="Pairs by answer.")
    subjects: dict[str, int] = {}
    types: dict[str, int] = {}


class Manifest(Record):
    """How a dataset was built, and what it holds."""

    format_version: int = FORMAT_VERSION
    name: str
    reader: str
    collection: str
    source: str
    image_root: str
    image_root_from_workspace: str | None = Field(None, description="Finds the images if both were moved together.")
    options: BuildOptions
    vocabulary: Vocabulary
    metric: Metric = Field("accuracy", description="The main score. All but `accuracy` mark answers as free text.")
    labelled: list[str] = Field([], description="The organs and tools that are labelled wherever they appear.")
    videos: dict[str, Split] = {}
    own_split: dict[str, Split] = Field({}, description="The source's own split, if it has one by video.")
    own_split_stands: bool = Field(False, description="A benchmark's or an export's split is kept even if incomplete.")
    splits: dict[Split, SplitCounts] = {}
    origins: dict[str, int] = Field({}, description="Labels by origin.")
    missing_frames: int = 0
    frames_left_out: int = Field(0, description="Frames without an image that --only-on-disk left out.")
    unlabelled_frames: int = 0
    skipped_records: int = Field(0, description="Errors whose records --skip-invalid left out.")
    files_read: int = 0
    files_skipped: dict[str, int] = Field({}, description="Source files by the reason they were not read.")
    checksums: dict[str, str] = Field({}, description="SHA-256 of each of the dataset's JSON Lines files.")
    removed: list[tuple[str, int, int]] = Field(
        [], description="Video, first and last frame of each range that was removed for good."
    )
    annotation_revision: str = Field("", description="The state of the annotations that the dataset includes.")

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        """Version 1 had no `metric`: it followed from the reader."""
        if isinstance(fields, dict) and fields.get("format_version") == 1:
            return {"metric": _VERSION_1_METRICS.get(str(fields.get("reader")), "accuracy"), **fields}
        return fields
