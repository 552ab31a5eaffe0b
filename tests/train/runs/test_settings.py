from importlib.resources import files

import pytest

from vqla_data import UsageError
from vqla_train.runs.settings import gather, make_config, read_config_file
from vqla_train.workflows.compare_variants import make_variants


def test_the_paper_preset_is_the_published_one():
    config = make_config({"preset": "paper", "device": "cpu"})
    model, train = config.model, config.train
    assert (model.hidden, model.layers, model.heads, model.feed_forward, model.positions) == (2048, 6, 8, 3072, False)
    assert (train.epochs, train.learning_rate, train.later_epochs, train.later_learning_rate) == (60, 1e-5, 30, 5e-5)
    assert (config.method, train.batch_size, train.mu, config.settings["gamma"]) == ("cs-vqla", 64, 100, 5)
    assert make_config({"device": "cpu"}).preset == "small"


def test_flags_beat_set_which_beats_the_file(tmp_path):
    file = tmp_path / "run.toml"
    file.write_text("seed = 4\nlambda = 0.8\n[train]\nepochs = 7\nmu = 3\n", encoding="utf-8-sig")
    config = make_config(gather(file, ["epochs=9", "cs-vqla.rp-dist = false", "seed=5"], seed=6, preset=None))
    assert (config.seed, config.train.epochs, config.train.mu) == (6, 9, 3)
    assert (config.settings["lambda_"], config.settings["rp_dist"]) == (0.8, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "gama=1"], "Did you mean 'gamma'"),
        (["--set", "epochs=0"], "train.epochs"),
        (["--set", "epochs"], "KEY=VALUE"),
        (["--set", "heads=7"], "multiple of heads"),
        (["--method", "csvqla"], "Did you mean 'cs-vqla'"),
        (["--preset", "huge"], "paper or small"),
        (["--config", "absent.toml"], "no config"),
        (["--scenario", "other"], "vqacl"),
        (["a", "a"], "twice"),
    ],
)
def test_a_wrong_call_exits_2_and_names_the_cause(cli, arguments, message):
    result = cli("vqla-train", "sequence", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_a_sweep_applies_to_the_methods_that_have_the_setting():
    variants = make_variants([{"method": "ft"}, {"method": "cs-vqla"}], {"gamma": "5, 10", "epochs": 2})
    assert [variant.label for variant in variants] == ["ft", "cs-vqla gamma=5", "cs-vqla gamma=10"]
    assert variants[0].values == {"method": "ft", "epochs": 2}
    with pytest.raises(UsageError, match="gamma"):
        make_variants([{"method": "ft"}], {"gamma": 1})


@pytest.mark.parametrize(
    ("name", "rows"),
    [("tables-1-2", 10), ("table-3", 7), ("temperatures", 10), ("loss-weights", 4), ("all-methods", 21)],
)
def test_shipped_configs_give_distinct_valid_runs(name, rows):
    values = read_config_file(files("vqla_train") / "configs" / f"{name}.toml")
    listed = [{"method": method} for method in values.get("methods", [])] + values.get("variants", [])
    variants = make_variants(listed, {"preset": values["preset"]})
    assert len({make_config(variant.values).model_dump_json() for variant in variants}) == rows
    assert values.get("against", variants[0].label) in [variant.label for variant in variants]
