"""Letting an analytic run guess the objects of unlabelled frames, for people to accept or reject."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from vqla_data.annotate.palette import Palette
from vqla_data.annotate.pictures import frame_pixels
from vqla_data.annotate.refusals import Refused
from vqla_data.build.edits import fingerprint, require_annotations
from vqla_data.build.refresh import open_dataset
from vqla_data.errors import UsageError, VqlaError, nearest
from vqla_data.features.fingerprints import short_digest
from vqla_data.progress import progress_bar
from vqla_data.schema import Box, Frame, NameKind, Record
from vqla_data.store.annotations import Annotations, Proposal, open_annotations
from vqla_data.store.dataset import Dataset, file_sha256
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.methods.analytic.answering import Detection
from vqla_train.methods.analytic.learner import SUMS, Analytic
from vqla_train.runs.trained_model import find_model, load_model, read_card

BATCH = 8  # frames that are stored together; a stopped command goes on after the last batch


class Proposed(Record):
    """What `propose` did."""

    unlabelled: int = Field(description="The unlabelled frames of the chosen videos.")
    frames: int = Field(0, description="Those that were looked at; the rest had this run's proposals, or no image.")
    proposals: dict[str, int] = Field({}, description="New proposals by name.")
    unknown: list[str] = Field([], description="Names that the dataset's vocabulary does not admit.")
    faults: list[str] = Field([], description="What is wrong with each image that could not be read.")


class _Namer:
    """Gives a run's detections the dataset's names, adding those that it lacks where it admits new ones."""

    def __init__(self, dataset: Dataset, store: Annotations, unknown: set[str]) -> None:
        self.manifest, self.store, self.unknown = dataset.manifest, store, unknown
        self.palette = Palette(self.manifest, store)

    def name(self, name: str, kind: NameKind) -> str | None:
        if not self.palette.names.find(name, kind):
            try:
                self.store.add_name(kind, self.palette.new_name(kind, name))
                self.palette = Palette(self.manifest, self.store)
            except Refused:
                self.unknown.add(name)
        return self.palette.names.find(name, kind)

    def proposal(self, found: Detection, frame: Frame) -> Proposal | None:
        box = Box(*map(round, found.box)).clipped(frame.width, frame.height)
        if not box.area or not (name := self.name(found.name, found.kind)):
            return None
        action = self.name(found.action, "action") if found.action else None
        return Proposal(name=name, kind=found.kind, box=box, action=action, confidence=round(found.confidence, 3))


def _unlabelled(dataset: Dataset, videos: Sequence[str]) -> list[Frame]:
    for video in videos:
        if video not in dataset.manifest.videos:
            raise UsageError(f"'{dataset.name}' has no video '{video}'. {nearest(video, dataset.manifest.videos)}")
    return [s.frame for s in dataset.scenes() if not s.labelled and (not videos or s.frame.video in videos)]


def propose(
    run: Path | str,
    name: str,
    workspace: WorkspaceLike = None,
    videos: Sequence[str] = (),
    min_confidence: float = 0.5,
) -> Proposed:
    """Store proposals for a dataset's unlabelled frames, in place of earlier ones. The dataset does not change."""
    folder, dataset = find_model(run, workspace), open_dataset(name, workspace)
    if (method := read_card(folder).config.method) != "analytic":
        raise UsageError(f"This run's method is {method}; only a run of `sequence --method analytic` can propose.")
    require_annotations(dataset)
    frames, path = _unlabelled(dataset, videos), dataset.workspace.annotations(name)
    result = Proposed(unlabelled=len(frames))
    if not frames:
        return result
    trained = load_model(folder)
    assert isinstance(trained.learner, Analytic)
    vocabulary = dataset.manifest.vocabulary
    admitted = [vocabulary.names(kind) for kind in vocabulary.closed]
    model = file_sha256(folder / SUMS), trained.learner.settings, min_confidence, admitted
    made_from = {frame.key: short_digest(model, fingerprint(frame, dataset.image_root)) for frame in frames}
    with open_annotations(path) as store:
        done = store.proposals_made_from()
    frames = [frame for frame in frames if done.get(frame.key) != made_from[frame.key]]

    counts, unknown = Counter[str](), set[str]()
    with progress_bar(f"Proposals for {name}", len(frames)) as advance:
        for start in range(0, len(frames), BATCH):
            batch, pictures = [], []
            for frame in frames[start : start + BATCH]:
                try:
                    pictures.append(frame_pixels(dataset, frame))
                    batch.append(frame)
                except VqlaError as error:
                    result.faults.append(f"{frame.video} frame {frame.frame}: {error}")
            sizes = [(frame.width, frame.height) for frame in batch]
            found = trained.learner.detect(trained.backbone.embed(pictures), sizes, min_confidence) if batch else []
            with open_annotations(path, write=True) as store:
                namer = _Namer(dataset, store, unknown)
                for frame, detections in zip(batch, found, strict=True):
                    proposals = list(filter(None, (namer.proposal(detection, frame) for detection in detections)))
                    store.set_proposals(frame.key, proposals, made_from[frame.key])
                    counts.update(proposal.name for proposal in proposals)
            result.frames += len(batch)
            advance(min(BATCH, len(frames) - start))
    result.proposals, result.unknown = dict(counts.most_common()), sorted(unknown)
    return result
