"""A researcher's own model and method, from a file."""

import json
import shutil

import pytest

from tests.train.manual import example
from tests.train.tiny import NAMES
from vqla_data import UsageError
from vqla_train import evaluate, load_model, load_results, methods, run_sequence
from vqla_train.core.code import code_digest
from vqla_train.core.results import load_predictions
from vqla_train.methods import get_method

pytestmark = pytest.mark.usefixtures("no_report", "no_charts")
QUICK = {"backbone": "imported", "device": "cpu", "epochs": 1, "later_epochs": 1}
MINE = """
from strength import STRENGTH
from vqla_train.engine.gradient import Method

class Mine(Method):
    def loss(self, batch):
        output = self.model(batch)
        return self.task_loss(output, batch) + STRENGTH * output.features.square().mean()
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The current folder, with a model and a method in one file, which imports another."""
    folder = tmp_path / "Doe_Jane"
    folder.mkdir()
    (folder / "mine.py").write_text(example("new-model.md") + MINE, encoding="utf-8")
    (folder / "strength.py").write_text("STRENGTH = 0", encoding="utf-8")
    monkeypatch.chdir(folder)
    return folder


def test_the_manual_s_method_trains_and_its_setting_matters(stages, tmp_path, monkeypatch):
    monkeypatch.setattr(methods.METHODS, "registered", {})
    exec(example("new-method.md"), {"__name__": "example"})

    def predictions(out, **settings):
        run = run_sequence(NAMES[:2], QUICK | {"preset": "small"}, out=tmp_path / out, workspace=stages, **settings)
        return load_predictions(run, "one")

    off, on = (predictions(f"w{weight}", method="feature-pull", weight=weight) for weight in (0, 30))
    assert off == predictions("ft", method="ft") != on


def test_the_manual_s_model_is_short_and_learns(stages, manual_model, tmp_path):
    assert len(example("new-model.md").splitlines()) < 60
    values = QUICK | {"model": manual_model, "method": "ft", "epochs": 8}
    results = load_results(run_sequence(["one"], values, out=tmp_path / "run", workspace=stages))
    assert (results.model, results.preset, results.backbone) == ("mine.py:Net", "net", "imported")
    assert results.stages[0].losses[-1] < 0.7 * results.stages[0].losses[0]


def test_both_are_a_row_beside_cs_vqla_and_a_change_of_code_is_noticed(stages, own, cli, tmp_path):
    command = ["compare", *NAMES[:2], "--methods", "cs-vqla,mine.py:Mine", "--model", "mine.py:Net", "--json"]
    command += [f"--set={key}={value}" for key, value in QUICK.items()]

    def runs():
        done = cli("vqla-train", *command, "--workspace", stages.root, "--out", tmp_path / "table")
        assert done.returncode == 0, done.stderr
        assert "mine.py:Mine" in done.stdout and own.name not in done.stdout
        found = (file.parent for file in (tmp_path / "table").glob("*/results.json"))
        return {load_results(run).method: (load_results(run).stages[-1].losses, run) for run in found}

    before = runs()
    assert runs() == before
    assert not list(tmp_path.glob("table/*/superseded"))
    (own / "strength.py").write_text("STRENGTH = 100", encoding="utf-8")
    (losses, run), (old_losses, _) = runs()["mine.py:Mine"], before["mine.py:Mine"]
    assert losses[0] > old_losses[0] + 0.3
    assert load_results(run / "superseded" / "1").stages[-1].losses == old_losses


def test_a_stored_run_never_decides_which_file_is_run(stages, own, cli, tmp_path):
    named = {"method": "mine.py:Mine", "model": "mine.py:Net"}
    run = run_sequence(["one"], QUICK | named, out=tmp_path / "run", workspace=stages)
    model = shutil.copytree(run / "model", tmp_path / "shared")
    assert not any(word in file.read_bytes() for file in model.iterdir() for word in (b"Doe_Jane", b"mine.py"))
    assert evaluate(model, workspace=stages, **named).final.average == load_results(run).final.average
    assert run_sequence(["two"], named, start_from=model, out=tmp_path / "more", workspace=stages)

    (own / "trap.py").write_text("open('sprung', 'w')", encoding="utf-8")
    card = json.loads((model / "model.json").read_bytes())
    card["config"]["model"]["architecture"] = f"{own}/trap.py:Net"
    (model / "model.json").write_text(json.dumps(card), encoding="utf-8")
    for command in (["evaluate", model], ["sequence", "two", "--from", model]):
        refused = cli("vqla-train", *command, "--method", named["method"], "--workspace", stages.root)
        assert (refused.returncode, "add --model FILE.py:Net" in refused.stderr) == (2, True), refused.stderr
    with pytest.raises(UsageError, match=r"add --method FILE\.py:Mine"):
        load_model(model)
    assert not (own / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("absent.py:Mine", "", "no file"),
        ("other.py", "", "Name its class too"),
        ("other.py:Mine", "class Mined: ...", "Did you mean 'Mined'"),
        ("other.py:Mine", "class Mine: ...", "subclass of vqla_train.engine.learner.Learner"),
        ("other.py:Mine", "\n1 / 0", "line 2 does not run: ZeroDivisionError"),
        ("other.py:Mine", "from vqla_train.engine.learner import Learner\nclass Mine(Learner): ...", "implement learn"),
    ],
)
def test_a_wrong_file_names_the_cause(own, name, source, message):
    (own / "other.py").write_text(source, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        get_method(name)


def test_the_digest_notices_a_class_typed_anew_and_another_release(monkeypatch):
    def typed(number):
        exec(f"class Mine:\n def loss(self): return {number}", names := {"__name__": "notebook"})
        return code_digest(names["Mine"])

    assert typed(1) == typed(1) != typed(2)
    before = code_digest(get_method("lwf"))
    monkeypatch.setattr("vqla_train.core.code.__version__", "99")
    assert code_digest(get_method("lwf")) != before
