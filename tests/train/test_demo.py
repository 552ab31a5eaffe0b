"""The whole flow, with the real backbones, on the synthetic sample."""

import json
import shlex

from PIL import Image

from vqla_train import load_results


def test_the_demo_s_models_clearly_beat_blind_on_unseen_videos(workspace, cli, tmp_path):
    demo = cli("vqla-train", "demo")
    assert demo.returncode == 0, demo.stderr
    assert len((demo.stdout + demo.stderr).splitlines()) < 50
    runs = {
        run.method: run for run in (load_results(file.parent) for file in workspace.root.glob("runs/*/*/results.json"))
    }
    for stage in (runs["cs-vqla"].stages[0], runs["analytic"].stages[-1]):
        assert stage.average["accuracy"] > stage.blind.average["accuracy"] + 15
        assert stage.average["miou"] > stage.blind.average["miou"] + 5

    suggested = next(line for line in demo.stdout.splitlines() if "vqla-train ask" in line)
    words = [word.strip('"') for word in shlex.split(suggested, posix=False)]
    answer = json.loads(cli(*words, "--json", "--out", tmp_path / "answer.png").stdout)
    assert answer["answer"].split("-")[0] in ("left", "right")
    assert 0 < answer["confidence"] <= 1
    with Image.open(tmp_path / "answer.png") as drawn, Image.open(words[3]) as frame:
        assert (drawn.width, drawn.height > frame.height) == (frame.width, True)  # the question stands below
        assert drawn.crop((0, 0, *frame.size)).tobytes() != frame.tobytes()
