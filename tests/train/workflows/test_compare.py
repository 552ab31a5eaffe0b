import json
import pickle
from collections import Counter
from pathlib import Path

import pytest

from tests.train.tiny import NAMES, TINY, flags
from vqla_data import Dataset, UsageError, VqlaError
from vqla_train import compare, load_results, run_sequence
from vqla_train.core.results import load_predictions
from vqla_train.engine import gradient
from vqla_train.runs.settings import make_config, read_config_file
from vqla_train.scenarios.sequence import DatasetSequence
from vqla_train.workflows.compare_variants import Request, make_variants, take


def test_a_shared_first_stage_is_trained_once_and_changes_nothing(
    stages, no_report, no_charts, cli, tmp_path, monkeypatch
):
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

    forced = compare(NAMES[:2], ["ft"], settings=TINY, out=tmp_path / "table", force=True, workspace=stages)[1]
    assert fitted[14:] == ["one", "two"] and list(forced["methods"]) == ["ft", "blind"]


def test_more_runs_read_no_more_pairs(stages, no_charts, tmp_path, monkeypatch):
    read, pairs, counts = Counter(), Dataset.pairs, []
    monkeypatch.setattr(Dataset, "pairs", lambda self, split=None: read.update([self.name]) or pairs(self, split))
    for seeds in (1, 3):
        read.clear()
        compare(NAMES[:2], ["ft"], seeds, TINY | {"epochs": 1}, out=tmp_path / str(seeds), workspace=stages)
        counts.append(dict(read))
    assert counts[0] == counts[1]


def test_a_scenario_travels_without_what_it_has_read(stages):
    scenario = DatasetSequence(tuple(NAMES), stages)
    plan, sent = scenario.plan(), pickle.dumps(scenario)
    assert len(sent) < 1000 and pickle.loads(sent).plan()[-1].stage.digest() == plan[-1].stage.digest()


def test_a_later_layer_replaces_a_grid_in_whichever_spelling():
    grid = {"preset": "small", "later_epochs": [10, 30]}
    assert [variant.label for variant in make_variants(["ft"], [grid])] == ["ft later_epochs=10", "ft later_epochs=30"]
    [variant] = make_variants(["ft"], [grid, {"train.later_epochs": "5"}])
    assert (variant.label, variant.settings) == ("ft", {"method": "ft", "preset": "small", "train.later_epochs": "5"})


def test_a_setting_is_swept_only_for_the_methods_that_have_it():
    rows = ["analytic", "cs-vqla", {"method": "cs-vqla", "label": "mine", "gamma": 2}]
    variants = make_variants(rows, [{"gamma": "1,5"}])
    labelled = {variant.label: variant.settings.get("gamma") for variant in variants}
    assert labelled == {"analytic": None, "cs-vqla gamma=1": "1", "cs-vqla gamma=5": "5", "mine": 2}


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ({"settings": {"gamma": 1}}, "no setting 'gamma' for ft"),
        ({"settings": {"epochs": 1, "train.epochs": 2}}, "one setting"),
        ({"settings": {"composition": "novel"}}, "needs --scenario vqacl"),
        ({"settings": {"seed": 1}}, "takes --seeds"),
        ({"methods": ["analytic"], "settings": {"epochs": [1, 2]}}, "no setting 'epochs'"),
        ({"methods": [{"method": "er", "memory": 9}], "settings": {"memory": 5}}, "gives its own value"),
        ({"methods": [{"method": "er", "memroy": 9}]}, "Did you mean 'memory'"),
        ({"methods": [{"method": "ft", "seeds": 1}], "seeds": 3}, "its own number of seeds"),
        ({"methods": [{"method": "ft", "label": "blind"}]}, "Two rows"),
        ({"against": "lwf", "scenario": "vqacl"}, "not compared"),
        ({"folds": 3, "scenario": "vqacl"}, "cannot go with"),
        ({"boxes": "gemini"}, "there are none"),
    ],
)
def test_no_setting_is_ignored(stages, tmp_path, call, said):
    with pytest.raises(UsageError, match=said):
        compare(["one"], **{"methods": ["ft"]} | call, out=tmp_path / "out", workspace=stages)
    assert not (tmp_path / "out").exists()


def test_a_runs_config_is_one_row_with_its_own_settings(stages, tmp_path, no_report, no_charts):
    (tmp_path / "mine.toml").write_text('method = "er"\nmemory = 7\ntrain.epochs = 9', encoding="utf-8")
    call = {"config": tmp_path / "mine.toml", "out": tmp_path / "out", "workspace": stages}
    folder, summary = compare(["one"], ["er"], settings=TINY | {"epochs": 1, "backbone": "none"}, **call)
    assert [row["samples_stored"] == 7 for row in summary["methods"].values()] == [False, True, False]
    assert len(load_results(folder / "mine-seed0").stages[0].losses) == 1
    assert summary["notes"][-1].endswith("with no image: er, mine.")


@pytest.mark.parametrize("name", ["all-methods", "loss-weights", "table-3", "tables-1-2", "temperatures"])
def test_the_shipped_comparisons_give_valid_rows(name):
    layers = [read_config_file(Path(name))]
    request = take(Request, layers)
    variants = make_variants([*request.methods, *request.variants], layers, request.seeds)
    assert len({make_config(variant.settings).model_dump_json() for variant in variants}) == len(variants) > 3
    assert request.against in (None, "blind", *(variant.label for variant in variants))


def test_a_folder_with_the_users_files_is_left_alone(stages, tmp_path):
    (tmp_path / "summary.csv").write_text("my labels", encoding="utf-8")
    with pytest.raises(VqlaError, match="did not write"):
        compare(["one"], ["blind"], out=tmp_path, workspace=stages)
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == ["my labels"]
