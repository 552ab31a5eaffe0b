"""What a dataset says about itself."""

from pathlib import Path

from pydantic import Field

from vqla_data.schema.record import FORMAT_VERSION, Record
from vqla_data.schema.scene import Split
from vqla_data.schema.vocabulary import Vocabulary


class BuildOptions(Record):
    """The flags of `vqla-data build`."""

    train: list[str] = []
    val: list[str] = []
    test: list[str] = []
    tools: list[str] = []
    skip_invalid: bool = False
    images: Path | None = None
    vocabulary: Path | None = None
    video_pattern: str | None = None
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
    format_version: int = FORMAT_VERSION
    name: str
    reader: str
    collection: str
    source: str
    image_root: str
    image_root_from_workspace: str | None = Field(None, description="Finds the images if both were moved together.")
    options: BuildOptions
    vocabulary: Vocabulary
    labelled: list[str] = Field([], description="The organs and tools that are labelled wherever they appear.")
    videos: dict[str, Split] = {}
    own_split: dict[str, Split] = Field({}, description="The source's own split, if it has one by video.")
    own_split_stands: bool = Field(False, description="A benchmark's or an export's split is kept even if incomplete.")
    splits: dict[Split, SplitCounts] = {}
    origins: dict[str, int] = Field({}, description="Labels by origin.")
    missing_frames: int = 0
    unlabelled_frames: int = 0
    skipped_records: int = Field(0, description="Errors whose records --skip-invalid left out.")
    files_read: int = 0
    files_skipped: dict[str, int] = Field({}, description="Source files by the reason they were not read.")
    checksums: dict[str, str] = Field({}, description="SHA-256 of each of the dataset's JSON Lines files.")
    annotation_revision: str = Field("", description="The state of the annotations that the dataset includes.")
