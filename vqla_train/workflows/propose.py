"""Letting a run guess the objects of unlabelled frames, for people to accept or reject."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from vqla_data.annotate.palette import Palette
from vqla_data.annotate.pictures import frame_pixels
from vqla_data.annotate.refusals import Refused
from vqla_data.build.edited_scenes import fingerprint, labels_of
from vqla_data.build.recovery import secure_annotations
from vqla_data.build.refresh import open_dataset
from vqla_data.errors import UsageError, VqlaError, nearest
from vqla_data.features.fingerprints import short_digest
from vqla_data.progress import progress_bar
from vqla_data.schema import Box, Frame, Record
from vqla_data.store.annotations import Annotations, open_annotations
from vqla_data.store.dataset import Dataset, file_sha256
from vqla_data.store.labels import Proposal
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.core.detection import Detection
from vqla_train.runs.trained_model import find_model, load_model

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

    def __init__(self, dataset: Dataset, store: Annotations) -> None:
        self.manifest, self.store, self.unknown = dataset.manifest, store, set[str]()
        self.palette = Palette(self.manifest, store)

    def name(self, name: str, kind: str) -> str | None:
        if not self.palette.names.find(name := self.palette.todays_name(name, kind), kind):
            try:
                self.store.add_name(kind, self.palette.new_name(kind, name))
                self.palette = Palette(self.manifest, self.store)
            except Refused:
                self.unknown.add(name)
        return self.palette.names.find(name, kind)

    def proposal(self, found: Detection, frame: Frame) -> Proposal | None:
        box = Box(*map(round, found.box)).clipped(frame.width, frame.height)
        kind = self.palette.names.kind_of(found.name, found.kind)
        if not box.area or not (name := self.name(found.name, kind)):
            return None
        action = self.name(found.action, "action") if found.action and kind == "tool" else None
        return Proposal(name=name, kind=kind, box=box, action=action, confidence=round(found.confidence, 3))


def store_proposals(dataset: Dataset, found: Sequence[tuple[Frame, list[Detection], str]], result: Proposed) -> None:
    """Store each frame's detections with what they were made from, and count them in `result`."""
    counts = Counter(result.proposals)
    with open_annotations(dataset.workspace.annotations(dataset.name), write=True) as store:
        namer, removed = _Namer(dataset, store), store.removed()
        for frame, detections, made_from in found:
            if not removed.holds(frame.key):
                proposals = list(filter(None, (namer.proposal(detection, frame) for detection in detections)))
                store.set_proposals(frame.key, proposals, made_from)
                counts.update(proposal.name for proposal in proposals)
    result.frames += len(found)
    result.proposals, result.unknown = dict(counts.most_common()), sorted({*result.unknown, *namer.unknown})


def unlabelled_frames(dataset: Dataset, videos: Sequence[str] = ()) -> list[Frame]:
    """The frames of which nobody has said what objects they hold. A phase alone does not say it."""
    for video in videos:
        if video not in dataset.manifest.videos:
            raise UsageError(f"'{dataset.name}' has no video '{video}'. {nearest(video, dataset.manifest.videos)}")
    scenes = (scene for scene in dataset.scenes() if not videos or scene.frame.video in videos)
    return [scene.frame for scene in scenes if not labels_of(scene).tells_objects]


def propose(
    run: Path | str,
    name: str,
    workspace: WorkspaceLike = None,
    videos: Sequence[str] = (),
    min_confidence: float = 0.5,
    *,
    method: str | None = None,
    model: str | None = None,
) -> Proposed:
    """Store proposals for a dataset's unlabelled frames, in place of earlier ones. The dataset does not change.

    Args:
        run: A finished run whose learner can list a frame's objects, as `analytic` does.
        name: The dataset.
        videos: Only these. Default: all.
        method, model: `FILE.py:CLASS`, for a run that was trained with one.
    """
    folder, dataset = find_model(run, workspace), open_dataset(name, workspace)
    trained = load_model(folder, method=method, model=model)
    if not trained.learner.lists_objects:
        raise UsageError("This run cannot list a frame's objects; one of `sequence --method analytic` can.")
    secure_annotations(dataset)
    frames, vocabulary = unlabelled_frames(dataset, videos), dataset.manifest.vocabulary
    result = Proposed(unlabelled=len(frames))
    weights = [file_sha256(file) for file in sorted(folder.iterdir()) if file.is_file()]
    source = weights, min_confidence, [vocabulary.names(kind) for kind in vocabulary.closed]
    made_from = {frame.key: short_digest(source, fingerprint(frame, dataset.image_root)) for frame in frames}
    with open_annotations(dataset.workspace.annotations(name)) as store:
        done = store.proposals_made_from()
    frames = [frame for frame in frames if done.get(frame.key) != made_from[frame.key]]

    with progress_bar(f"Proposals for {name}", len(frames)) as advance:
        for start in range(0, len(frames), BATCH):
            batch, pictures = [], []
            for frame in frames[start : start + BATCH]:
                try:
                    pictures.append(frame_pixels(dataset, frame))
                    batch.append(frame)
                except VqlaError as error:
                    result.faults.append(f"{frame.video} frame {frame.frame}: {error}")
            found = zip(batch, trained.detect(trained.encode(pictures), min_confidence) if batch else [], strict=True)
            store_proposals(dataset, [(frame, objects, made_from[frame.key]) for frame, objects in found], result)
            advance(min(BATCH, len(frames) - start))
    return result
