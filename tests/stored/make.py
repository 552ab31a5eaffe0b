"""Store a small generated workspace of the current format version, for later releases to open.

Run `python -m tests.stored.make EMPTY_FOLDER` once, when a version is released. Never make a released one again.
"""

import json
import shutil
import sys
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tests.data.features.helpers import tiny_resnet
from tools.benchmarks.extract_frames import write_frames
from vqla_data import Workspace, build_dataset, open_dataset
from vqla_data.build import edited_scenes
from vqla_data.schema import FORMAT_VERSION, Box, SceneObject
from vqla_data.store.annotations import Edit, Labels, Proposal, open_annotations
from vqla_train import run_sequence

TINY = {"preset": "small", "hidden": 8, "heads": 2, "feed_forward": 8, "epochs": 2, "later_epochs": 2, "device": "cpu"}
METHODS = {"cs-vqla": {}, "er": {"memory": 2}, "analytic": {"units": 8}, "blind": {}}


def annotate(dataset):
    scene = next(dataset.scenes("train"))
    drawn = SceneObject(name="grasper", box=Box(40, 30, 70.5, 55), action="Grasping", origin="manual")
    edit = Edit(
        labels=Labels(objects=[*scene.objects, drawn]),
        source_digest=edited_scenes.digest(edited_scenes.labels_of(scene)),
        size=(80, 60),
        picture=edited_scenes.fingerprint(scene.frame, dataset.image_root),
    )
    with open_annotations(dataset.workspace.annotations(dataset.name), write=True) as annotations:
        annotations.add_edit(scene.frame.key, edit)
        annotations.set_proposals(("v01", 1), [Proposal(name="clipper", box=Box(1, 2, 30, 40), confidence=0.75)])


def make(root):
    workspace = Workspace(root)
    write_frames(workspace.raw("frames"), ["v01", "v02", "v03"], 2, (80, 60), ".png")
    annotate(build_dataset("m2cai", workspace.raw("frames"), "first", workspace, train=["v01"], test=["v03"]))
    build_dataset("m2cai", workspace.raw("frames"), "second", workspace, train=["v02"], test=["v03"])
    backbone = workspace.raw("backbone")
    tiny_resnet(backbone)
    words = {
        word: index
        for index, word in enumerate(["unknown", "where", "is", "hook", "located", "what", "the", "tool", "in"])
    }
    tokenizer = Tokenizer(models.WordLevel(words, "unknown"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.save(str(backbone / "tokenizer.json"))
    for method, settings in METHODS.items():
        values = TINY | settings | {"method": method, "backbone": str(backbone), "tokenizer": str(backbone)}
        run = run_sequence(["first", "second"], values, out=workspace.run(method), workspace=workspace)
        for unneeded in ("tensorboard", "checkpoints/stage-1", *(() if method == "er" else ("checkpoints",))):
            shutil.rmtree(run / unneeded, ignore_errors=True)
        (run / "report.html").unlink()
    pairs = [
        pair.model_dump(include={"id", "question", "answer", "box"}) for pair in open_dataset("first", root).pairs()
    ]
    (root / "expected.json").write_text(json.dumps(pairs), encoding="utf-8")
    shutil.make_archive(str(Path(__file__).with_name(f"version-{FORMAT_VERSION}")), "zip", root)


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())
