"""Learning from the frames of a dataset that are labelled so far, to propose labels for the rest and to rank them."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vqla_data.build.recovery import secure_annotations
from vqla_data.build.refresh import open_dataset
from vqla_data.errors import VqlaError
from vqla_data.features.extract import frame_features
from vqla_data.features.recipe import Recipe
from vqla_data.features.store import FeatureFile
from vqla_data.progress import say
from vqla_data.schema import SPLITS, Frame, FrameKey
from vqla_data.store.annotations import open_annotations
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Samples, Stage
from vqla_train.engine.learner import Learner, StageContext
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.workflows.propose import BATCH, Proposed, store_proposals, unlabelled_frames

FIRST_ROUND = 32  # frames; each further round takes twice as many, so that proposals appear soon
HUNCH = 0.2  # the least confidence of a detection that counts towards a frame's uncertainty
RANKED = 100  # frames of each video
PRELABELLED = "prelabel"


@dataclass(frozen=True)
class _WithFeatures(Samples):
    """Samples whose features are at hand."""

    file: FeatureFile | None = None

    def features(self, recipe: Recipe) -> FeatureFile:
        assert self.file
        return self.file


def learn_labelled(learner: Learner, dataset: Dataset, frames: Sequence[Frame], features: FeatureFile) -> None:
    """Teach a new `analytic` learner these frames, whatever their split. It learns the same in any order."""
    keys = {frame.key for frame in frames}
    for split in SPLITS:
        if chosen := {key: frame for key, frame in dataset.frames(split).items() if key in keys}:
            pairs = [pair for pair in dataset.pairs(split) if pair.key in chosen]
            samples = _WithFeatures(dataset.name, dataset, split, pairs, chosen, (split,), file=features)
            learner.learn(Stage(dataset.name, samples), StageContext())


def uncertainty(detections: Sequence[Detection]) -> float:
    """At least 0.5, and more for each detection whose confidence is near one half."""
    return 0.5 + sum(1 - abs(2 * found.confidence - 1) for found in detections)


def summaries(patches: np.ndarray) -> np.ndarray:
    """frames × channels of unit length, from frames × patches × channels."""
    means = patches.mean(1, dtype=np.float32)
    return means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-6)


def most_informative(
    frames: Sequence[FrameKey], looks: np.ndarray, weights: np.ndarray, labelled: np.ndarray, most: int = RANKED
) -> list[FrameKey]:
    """Greedy k-centres, weighted: each next frame is uncertain, and unlike all that are labelled or chosen before it.

    Args:
        looks: frames × channels, from `summaries`.
        weights: Each frame's `uncertainty`.
        labelled: The summaries of the labelled frames.
        most: How many frames of one video are ranked.
    """
    distances = np.min([1 - (looks @ part.T).max(1) for part in np.array_split(labelled, len(labelled) // 1024 + 1)], 0)
    videos = np.unique([video for video, _ in frames], return_inverse=True)[1]
    room, left, chosen = np.full(videos.max() + 1, most), np.ones(len(frames), bool), []
    while left.any():
        best = int(np.where(left, distances * weights, -np.inf).argmax())
        chosen.append(frames[best])
        room[videos[best]] -= 1
        left &= room[videos] > 0
        left[best] = False
        distances = np.minimum(distances, 1 - looks @ looks[best])
    return chosen


def _batches(frames: Sequence[Frame]) -> list[Sequence[Frame]]:
    return [frames[start : start + BATCH] for start in range(0, len(frames), BATCH)]


def prelabel(
    name: str,
    workspace: WorkspaceLike = None,
    backbone: str | None = None,
    min_confidence: float = 0.5,
    report: Callable[[str], object] = say,
) -> Proposed:
    """Train an `analytic` detector on a dataset's labelled frames, and store its proposals for the others.

    The detector is not kept. Features are, so a second call computes none. `report` gets a sentence for each step.
    """
    dataset = open_dataset(name, workspace)
    secure_annotations(dataset)
    path, unlabelled = dataset.workspace.annotations(name), unlabelled_frames(dataset)
    result, lacking = Proposed(unlabelled=len(unlabelled)), {frame.key for frame in unlabelled}
    scenes = [scene for scene in dataset.scenes() if scene.frame.key not in lacking and dataset.image_path(scene.frame)]
    if not any(item.box and not item.doubt for scene in scenes for item in scene.objects):
        raise VqlaError(f"'{name}' has no box to learn from; draw some first.")
    if not (frames := [frame for frame in unlabelled if dataset.image_path(frame)]):
        return result

    learner = TrainedModel(make_config({"method": "analytic", "backbone": backbone})).learner
    assert learner.recipe
    with open_annotations(path) as store:
        seen_before = {key for key, made_from in store.proposals_made_from().items() if made_from == PRELABELLED}
    random.Random(0).shuffle(frames)  # so that the first rounds cover all videos
    frames.sort(key=lambda frame: frame.key not in seen_before)
    labelled, done = [scene.frame for scene in scenes], 0
    end = max(FIRST_ROUND, sum(frame.key in seen_before for frame in frames))
    looks, weights, known = list[np.ndarray](), list[float](), list[np.ndarray]()
    report(f"Learning from {len(labelled):,} frames…")
    while done < len(frames):
        features = frame_features(dataset, [*labelled, *frames[:end]], learner.recipe, learner.device)
        if not done:
            learn_labelled(learner, dataset, labelled, features)
            known = [summaries(features.read([features.rows[f.key] for f in part])) for part in _batches(labelled)]
        for batch in _batches(frames[done:end]):
            patches, sizes = features.read([features.rows[f.key] for f in batch]), [(f.width, f.height) for f in batch]
            found = learner.detect(patches, sizes, min(HUNCH, min_confidence))
            looks.append(summaries(patches))
            weights += map(uncertainty, found)
            sure = ([each for each in objects if each.confidence >= min_confidence] for objects in found)
            store_proposals(
                dataset, [(f, objects, PRELABELLED) for f, objects in zip(batch, sure, strict=True)], result
            )
        done, end = min(end, len(frames)), 2 * end
        keys = [frame.key for frame in frames[:done]]
        ranked = most_informative(keys, np.concatenate(looks), np.array(weights), np.concatenate(known))
        with open_annotations(path, write=True) as store:
            store.set_informative(ranked)
        report(f"Proposed for {done:,} of {len(frames):,} frames…")
    return result
