"""What smoothing over time gains in `watch`, on consecutive frames of M2CAI videos that were not trained on.

python -m tools.benchmarks.smoothing WORKSPACE

The workspace holds chole-a, chole-b and chole-c, as docs/datasets.md builds them. `analytic` learns them without
v02, on which the smoothing's constants were chosen; v07 and v09 are the test videos.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from vqla_data import Workspace
from vqla_data.schema import SceneObject
from vqla_train.engine.learner import StageContext
from vqla_train.runs.evaluation import make_features
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets
from vqla_train.workflows.watch.moments import Moment
from vqla_train.workflows.watch.smoothing import FAINTEST, smooth

STAGES, HELD_OUT, TEST, RATE = ["chole-a", "chole-b", "chole-c"], "v02", ("v07", "v09"), 25
Labelled = list[tuple[Moment, list[SceneObject]]]


def detections(workspace: Workspace) -> dict[str, Labelled]:
    """Each unseen video's unsmoothed moments, with their true objects."""
    plan, trained = plan_datasets(STAGES, workspace), TrainedModel(make_config({"method": "analytic"}))
    parts, learner = [plan[0].stage.train, plan[0].tests[0]], trained.learner
    make_features(trained, [*parts, *(step.stage.train for step in plan)])
    for stage in (step.stage for step in plan):
        kept = [pair for pair in stage.train.pairs if pair.video != HELD_OUT]
        learner.learn(replace(stage, train=stage.train.select(stage.name, kept)), StageContext())
    assert learner.recipe
    videos: dict[str, Labelled] = defaultdict(list)
    for part in parts:
        features = part.features(learner.recipe)
        for scene in sorted(part.dataset.scenes(part.split), key=lambda scene: scene.frame.key):
            frame, size = scene.frame, (scene.frame.width, scene.frame.height)
            if frame.video in (HELD_OUT, *TEST):
                (found,) = learner.detect(features.read([features.rows[frame.key]]), [size], FAINTEST)
                earlier = videos[frame.video]
                cut = not earlier or frame.frame - earlier[-1][0].number > RATE
                moment = Moment(frame.frame, frame.frame / RATE, size, found, after_cut=cut)
                earlier.append((moment, scene.objects + scene.excluded))
    return videos


def scores(moments: Iterable[Moment], truths: Iterable[list[SceneObject]]) -> dict[str, float]:
    """F1 of the tools named and of those also boxed to an IoU of 0.5, and how often a tool comes or goes."""
    counts, before = Counter[str](), (set[str](), set[str]())
    for moment, truth in zip(moments, truths, strict=True):
        said, true, free = {found.name for found in moment.objects}, {item.name for item in truth}, list(truth)
        for found in moment.objects:
            hit = next(
                (one for one in free if one.name == found.name and one.box and one.box.iou(found.box) >= 0.5), None
            )
            free = [one for one in free if one is not hit]
        counts.update(frames=1, named=len(said & true), names=len(said) + len(true))
        counts.update(boxed=len(truth) - len(free), boxes=len(truth) + len(moment.objects))
        if not moment.after_cut:
            counts.update(consecutive=1, changes=len(said ^ before[0]), true_changes=len(true ^ before[1]))
        before = said, true
    shown = {key: counts[key] for key in ("frames", "consecutive", "changes", "true_changes")}
    return {
        "name_f1": 200 * counts["named"] / counts["names"],
        "box_f1": 200 * counts["boxed"] / counts["boxes"],
    } | shown


def measure(videos: dict[str, Labelled]) -> dict[str, dict[str, float]]:
    figures = {}
    for title, names in ((HELD_OUT, [HELD_OUT]), ("test", TEST)):
        moments, truths = zip(*(pair for name in names for pair in videos[name]), strict=True)
        alone = (replace(one, objects=[found for found in one.objects if found.confidence >= 0.5]) for one in moments)
        figures[f"{title}, each frame alone"] = scores(alone, truths)
        figures[f"{title}, smoothed"] = scores(smooth(moments, 1.0, 0.5), truths)
    return figures


if __name__ == "__main__":
    print(json.dumps(measure(detections(Workspace(sys.argv[1]))), indent=2))
