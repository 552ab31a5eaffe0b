"""How much of an unseen video `propose` gets right after 200 labelled frames. It needs M2CAI's real frames.

python -m tools.benchmarks.proposals M2CAI_FOLDER WORKSPACE
"""

import json
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

from vqla_data import Workspace, build_dataset
from vqla_data.schema import SceneObject
from vqla_data.store.annotations import Proposal, open_annotations
from vqla_train.workflows.propose import propose
from vqla_train.workflows.sequence import run_sequence

TRAIN, UNSEEN, FRAMES = ["v01", "v02", "v03", "v04", "v06", "v08"], ["v07", "v09"], 200


def count_right(proposals: list[Proposal], objects: list[SceneObject]) -> int:
    """Proposals with an object's name and an IoU of at least 0.5 with it, surest first. An object counts once."""
    free = [(item.name, item.box) for item in objects if item.box]
    boxed = len(free)
    for proposal in sorted(proposals, key=lambda proposal: -proposal.confidence):
        fitting = [(name, box) for name, box in free if name == proposal.name and box.iou(proposal.box) >= 0.5]
        if fitting:
            free.remove(max(fitting, key=lambda item: item[1].iou(proposal.box)))
    return boxed - len(free)


def measure(source: Path, workspace: Workspace) -> dict[str, dict[str, float]]:
    build_dataset("m2cai", source, "few", workspace, train=TRAIN, test=UNSEEN, max_frames=FRAMES)
    run_sequence(["few"], {"method": "analytic"}, out=workspace.run("few"), workspace=workspace)
    truth = build_dataset("m2cai", source, "truth", workspace, test=UNSEEN)
    workspace.raw("unseen").mkdir(parents=True, exist_ok=True)
    for frame in truth.frames().values():
        shutil.copy(truth.image_root / str(frame.path), workspace.raw("unseen"))
    build_dataset("video", name="unseen", workspace=workspace)
    propose(workspace.run("few"), "unseen", workspace)

    with open_annotations(workspace.annotations("unseen")) as store:
        proposals = store.proposals()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for scene in truth.scenes():
        proposed = proposals[scene.frame.key]
        right = count_right(proposed, scene.objects)
        for part in (scene.frame.video, "all"):
            counts[part].update(frames=1, objects=len(scene.objects), proposals=len(proposed), right=right)
    return {
        part: {**n, "share_of_objects": n["right"] / n["objects"], "share_of_proposals": n["right"] / n["proposals"]}
        for part, n in counts.items()
    }


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]), Workspace(sys.argv[2])), indent=2))
