"""What an audit finds. `vqla-data audit --json` prints an `Audit`."""

from pydantic import Field

from vqla_data.schema import FORMAT_VERSION, Finding, Frame, Record, Rule, Split, SplitCounts

UNCHECKED = Rule("pictures-not-compared", "warning", "Copies among them would go unnoticed; run `vqla-data validate`.")


class StageGroups(Record):
    """The class groups once this stage is reached."""

    name: str
    old_only: list[str]
    overlapping: list[str]
    new: list[str]


class QuestionType(Record):
    """One type of question in one dataset."""

    answers: dict[str, int] = Field(description="Training pairs by answer, commonest first.")
    imbalance: float | None = Field(description="The commonest answer's pairs over the rarest's.")
    test_pairs: int
    blind: dict[str, float] = Field(description="The test scores of `blind`, trained on the stages up to this one.")


class DatasetSummary(Record):
    splits: dict[Split, SplitCounts]
    videos: dict[Split, int]
    counted: Split = Field(description="The split that classes are counted in: train, or unassigned without one.")
    types: dict[str, QuestionType]
    labels: dict[str, dict[str, int]] = Field(
        description="By kind (tool, organ, object, action, target, or a tag), each name's count in all splits."
    )
    objects_without_box: int

    @property
    def training(self) -> SplitCounts:
        return self.splits.get(self.counted, SplitCounts(classes={}))


class Sighting(Record):
    """Where a picture is."""

    dataset: str
    split: Split
    frame: Frame


class Duplicate(Record):
    """A held-out frame, and a copy of it on the other side of the split."""

    held_out: Sighting
    used: Sighting


class Audit(Record):
    format_version: int = FORMAT_VERSION
    stages: list[StageGroups] = Field(description="By answer, as in the paper.")
    subject_stages: list[StageGroups] = Field(description="By the tool or object that is asked about.")
    datasets: dict[str, DatasetSummary]
    pictures_compared: int
    duplicates: list[Duplicate]
    findings: list[Finding]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]
