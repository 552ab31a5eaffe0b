"""Runs are repeatable, survive being stopped, and refuse what would give a wrong result."""

import errno
import json
import logging
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from PIL import Image

from tests.train.tiny import NAMES, TINY, flags, generate_stages, learner_after
from tools.benchmarks.train_data import generate_dataset
from vqla_data import VqlaError, build_dataset
from vqla_train import evaluate, load_model, load_results, run_sequence
from vqla_train.core import tensors
from vqla_train.core.results import load_predictions
from vqla_train.core.stage import Stage
from vqla_train.engine import loop
from vqla_train.engine.gradient import Method
from vqla_train.engine.learner import StageContext
from vqla_train.runs import folder as run_folder

pytestmark = pytest.mark.usefixtures("no_report")


def outcome(run):
    return [load_predictions(run, name) for name in NAMES], [stage.losses for stage in load_results(run).stages]


@pytest.fixture
def train(stages, tmp_path):
    def run(out, force=False, **changes):
        return run_sequence(NAMES, TINY | changes, out=tmp_path / out, force=force, workspace=stages)

    return run


def test_the_seed_decides_the_results_and_streaming_does_not(train):
    first = outcome(train("a"))
    assert first == outcome(train("b")) == outcome(train("streamed", feature_gb=0))
    assert first != outcome(train("c", seed=1))


@pytest.mark.parametrize("method", ["cs-vqla", "er", "il2a", "ssre", "climb"])
def test_a_run_goes_on_exactly_after_each_failed_write(train, monkeypatch, method):
    unbroken, writes, save = outcome(train("unbroken", method=method)), [], tensors.save_file

    def every_third_fails(contents, path, metadata):
        writes.append(path)
        if len(writes) % 3 == 0:
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device") if len(writes) % 2 else KeyboardInterrupt
        save(contents, path, metadata)

    monkeypatch.setattr(tensors, "save_file", every_third_fails)
    for attempt in range(12):  # noqa: B007
        try:
            run = train("broken", method=method)
            break
        except (OSError, KeyboardInterrupt):
            pass
    assert 3 <= attempt < 11
    assert outcome(run) == unbroken


def test_a_run_goes_on_exactly_after_a_kill(stages, train, tmp_path, capsys):
    program = [sys.executable, "-c", "from vqla_train.cli import main; main()", "sequence", *NAMES]
    process = subprocess.Popen(
        [*program, *flags(later_epochs=20), "--workspace", stages.root, "--out", tmp_path / "run"]
    )
    while not (tmp_path / "run/checkpoints/unfinished/1" / loop.EPOCH_FILE).exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0
    assert outcome(train("run", later_epochs=20)) == outcome(train("unbroken", later_epochs=20))
    assert "Resuming after stage" in capsys.readouterr().err


def test_a_finished_run_is_neither_repeated_nor_overwritten(train, monkeypatch):
    run = train("run")
    before = (run / "results.json").read_bytes()
    monkeypatch.setattr(Method, "learn", None)
    train("run")
    with pytest.raises(VqlaError, match=r"differs in settings\.gamma"):
        train("run", gamma=1)
    assert (run / "results.json").read_bytes() == before


def test_force_replaces_a_run_and_keeps_the_user_s_files(train):
    run = train("run", later_epochs=1)
    (run / "notes.txt").write_text("mine", encoding="utf-8")
    assert len(load_results(str(train("run", force=True))).stages[1].losses) == 2
    assert (run / "notes.txt").exists()


def test_a_run_s_identity_holds_only_what_it_uses(stages, capsys):
    def name(**values):
        return run_sequence(["one"], values, workspace=stages).name

    assert name(method="blind") == name(method="blind", preset="paper", epochs=7, device="cuda")
    assert "blind has no use for epochs" in capsys.readouterr().err
    assert name(**TINY) == name(**TINY, feature_gb=0, cuda_graphs=False) != name(**TINY, seed=1)


def test_a_library_call_leaves_the_process_alone(stages, train, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(logging.getLogger("vqla"), "disabled", True)
    before = torch.get_rng_state()
    evaluate(train("run"), workspace=stages)
    assert torch.equal(torch.get_rng_state(), before)
    assert not capsys.readouterr().err
    assert run_sequence(["one"], method="blind", out="~/x", workspace=stages) == tmp_path / "x"
    assert load_results("~/x").method == "blind"


def test_a_loss_that_blows_up_stops_the_run(train, tmp_path):
    with pytest.raises(VqlaError, match=r"loss grew from .* lower the learning rate"):
        train("run", learning_rate=3)
    assert not (tmp_path / "run/results.json").exists()


def test_evaluate_gives_no_other_average_for_a_missing_dataset(workspace):
    run = run_sequence(NAMES, method="blind", workspace=generate_stages(workspace))
    shutil.rmtree(workspace.dataset("two"))
    with pytest.raises(VqlaError, match="two cannot be scored"):
        evaluate(run)
    assert list(evaluate(run, ["one"]).final.datasets) == ["one"]


@pytest.mark.parametrize("method", ["ft", "blind"])
def test_a_class_is_the_same_in_any_spelling(workspace, method):
    for name, tools in {"one": ["Grasper", "Needle Driver"], "two": ["grasper", "needle_driver"]}.items():
        generate_dataset(workspace, name, tools, {"train": 12, "test": 4}, channels=16, in_view=1)
    run = run_sequence(["one", "two"], TINY, method=method)
    classes = load_results(run).stages[1].classes
    assert {"Grasper", "Needle Driver"} <= set(classes["overlapping"])
    if method == "ft":
        answers = load_model(run).learner.model.answers
        assert "Grasper" in answers and "grasper" not in answers and "needle_driver" not in answers


def test_ask_draws_its_question_and_overwrites_no_other_file(stages, cli, tmp_path):
    run = run_sequence(["one"], method="blind", workspace=stages)
    frame, out = tmp_path / "frame.png", tmp_path / "answer.png"
    Image.new("RGB", (320, 240), "darkred").save(frame)
    before, drawn = frame.read_bytes(), []
    for question in ("Where is hook located?", "Where is stapler located?"):
        assert cli("vqla-train", "ask", run, frame, question, "--out", out).returncode == 0
        drawn.append(np.asarray(Image.open(out))[240:])
    assert drawn[0].size and not np.array_equal(*drawn)
    assert cli("vqla-train", "ask", run, out, "Where is hook located?", "--out", frame).returncode == 1
    assert frame.read_bytes() == before


def test_a_folder_of_other_files_is_left_alone(train, tmp_path):
    (tmp_path / "mine/model").mkdir(parents=True)
    with pytest.raises(VqlaError, match="not empty"):
        train("mine")


def test_a_nan_loss_stops_the_run(train, tmp_path):
    with pytest.raises(VqlaError, match=r"NaN.*learning rate"):
        train("run", learning_rate=1e30)
    assert not (tmp_path / "run/results.json").exists()
    assert load_results(train("run"))


def test_a_model_that_met_no_box_gives_none(stages):
    learner, plan = learner_after(stages, "ft", 0)
    train = plan[0].stage.train
    plain = train.select("plain", [pair.model_copy(update={"box": None}) for pair in train.pairs])
    for samples, boxed in ((plain, False), (train, True)):
        learner.learn(Stage(samples.name, samples), StageContext())
        assert {answer.box is not None for answer in learner.predict(train.queries(learner.recipe))} == {boxed}


def test_validation_chooses_the_epoch(workspace, monkeypatch):
    generate_dataset(workspace, "one", ["hook", "grasper"], {"train": 20, "val": 5, "test": 5}, channels=16)
    scored, score = [], Method._score

    def second_is_best(self, val):
        scored.append(val.split)
        return score(self, val) + 1000 * (len(scored) == 2)

    monkeypatch.setattr(Method, "_score", second_is_best)
    steady = TINY | {"warmup": 0, "decay": False}
    long, short = (run_sequence(["one"], steady, epochs=epochs) for epochs in (4, 1))
    assert scored == ["val"] * 5
    scored.clear()
    two = run_sequence(["one"], steady, epochs=2)
    assert load_predictions(long, "one") == load_predictions(two, "one") != load_predictions(short, "one")


def test_leaks_are_refused_within_a_sequence_and_across_runs(workspace, cli):
    generate_stages(workspace)
    build_dataset("voc", workspace.raw("one"), "swapped", train=["video1"], test=["video0"])
    both = cli("vqla-train", "sequence", "one", "swapped", "--method", "blind")
    assert (both.returncode, "video0" in both.stderr) == (1, True)
    run = run_sequence(["one"], method="blind")
    shutil.rmtree(workspace.dataset("one"))
    for command in (["sequence", "swapped", "--from", run], ["evaluate", run, "swapped"]):
        refused = cli("vqla-train", *command)
        assert (refused.returncode, "which the run" in refused.stderr) == (1, True)


def test_only_blind_trains_without_frames(workspace, cli):
    generate_stages(workspace)
    assert cli("vqla-train", "sequence", "one", "--method", "blind").returncode == 0
    refused = cli("vqla-train", "sequence", "one", "--preset", "small")
    assert (refused.returncode, "lacks 52 of its 52 frames" in refused.stderr) == (1, True)


def test_the_model_folder_holds_no_paths_or_video_names_and_says_when_it_is_damaged(stages, train, tmp_path, cli):
    model = shutil.copytree(train("run", method="er") / "model", tmp_path / "elsewhere")
    for file in model.iterdir():
        assert str(stages.root).encode() not in file.read_bytes()
        assert b"video0" not in file.read_bytes()

    def evaluate():
        return cli("vqla-train", "evaluate", model, "--workspace", stages.root, "--json")

    assert list(json.loads(evaluate().stdout)["final"]["datasets"]) == NAMES
    weights = model / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert (evaluate().returncode, "truncated" in evaluate().stderr) == (1, True)
    (model / "model.json").write_text('{"format_version": 99}', encoding="utf-8")
    assert "upgrade" in evaluate().stderr


def test_a_large_model_is_saved_less_often_than_each_epoch(train, monkeypatch):
    saves = []
    monkeypatch.setattr(loop.Progress, "save", lambda *arguments: saves.append(arguments))
    train("small")
    assert len(saves) == 6
    monkeypatch.setattr(loop, "ALWAYS_SAVED_GB", 0)
    monkeypatch.setattr(loop, "TRAINING_SECONDS_PER_GB", 1e12)
    assert run_folder.RunFolder(train("large")).state().steps == 3
    assert len(saves) == 6
