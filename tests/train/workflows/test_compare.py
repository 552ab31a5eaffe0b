import json

from tests.train.tiny import NAMES, TINY, flags
from vqla_train import run_sequence
from vqla_train.core.results import load_predictions
from vqla_train.engine import gradient


def test_a_shared_first_stage_is_trained_once_and_changes_nothing(stages, no_report, cli, tmp_path, monkeypatch):
    fitted, fit = [], gradient.fit

    def counted(model, stepper, table, schedule, *more):
        fitted.append(schedule.title)
        fit(model, stepper, table, schedule, *more)

    monkeypatch.setattr(gradient, "fit", counted)
    command = ["compare", *NAMES[:2], "--methods", "ft,cs-vqla,pass", "--seeds", 2, *flags(gamma="1,5"), "--json"]
    command += ["--workspace", stages.root, "--out", tmp_path / "table"]
    first = cli("vqla-train", *command)
    assert first.returncode == 0, first.stderr
    assert (fitted.count("one"), fitted.count("two")) == (4, 8)
    assert json.loads(cli("vqla-train", *command).stdout) == json.loads(first.stdout)
    assert len(fitted) == 12

    alone = run_sequence(NAMES[:2], TINY, seed=1, out=tmp_path / "alone", workspace=stages)
    assert load_predictions(alone, "one") == load_predictions(tmp_path / "table/cs-vqla_gamma=5-seed1", "one")
    assert {".md", ".csv", ".tex", ".html"} <= {file.suffix for file in (tmp_path / "table").iterdir()}
