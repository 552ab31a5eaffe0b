from pathlib import Path

import pytest

from vqla_train.runs.settings import gather, make_config, read_config_file
from vqla_train.workflows.compare_variants import make_variants


def test_the_paper_preset_is_the_published_one():
    config = make_config({"preset": "paper", "device": "cpu"})
    model, train = config.model, config.train
    assert (model.hidden, model.layers, model.heads, model.feed_forward, model.positions) == (2048, 6, 8, 3072, False)
    assert (train.epochs, train.learning_rate, train.later_epochs, train.later_learning_rate) == (60, 1e-5, 30, 5e-5)
    assert (config.method, train.batch_size, train.mu, config.settings["gamma"]) == ("cs-vqla", 64, 100, 5)
    assert make_config({"device": "cpu"}).preset == "grounder"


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
        (["--preset", "small", "--set", "heads=7"], "multiple of heads"),
        (["--preset", "grounder", "--set", "heads=2"], "add --preset small"),
        (["--set", "composition=novel"], "needs --scenario vqacl"),
        (["--method", "csvqla"], "Did you mean 'cs-vqla'"),
        (["--preset", "huge"], "paper or small, or grounder"),
        (["--config", "absent.toml"], "no config"),
        (["--scenario", "other"], "vqacl"),
        (["a", "a"], "twice"),
    ],
)
def test_a_wrong_call_exits_2_and_names_the_cause(cli, arguments, message):
    result = cli("vqla-train", "sequence", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_the_later_spelling_counts_and_a_preset_named_after_a_model_is_that_model_s():
    assert make_config(gather(None, ["train.epochs=3", "epochs=4"])).train.epochs == 4
    assert make_config({"preset": "grounder"}).model_name == "grounder"
    assert make_config({"model": "vl-t5", "device": "cpu"}).preset == "small"
    blind = make_config({"method": "blind"})
    assert (blind.preset, blind.model, blind.train) == (None, None, None)


@pytest.mark.parametrize("name", ["tables-1-2", "table-3", "temperatures", "loss-weights", "all-methods"])
def test_shipped_configs_give_distinct_valid_runs(name):
    values = read_config_file(Path(name))
    listed = values.get("methods", []) + values.get("variants", [])
    variants = make_variants(listed, [{"preset": values["preset"]}])
    assert len({make_config(variant.settings).model_dump_json() for variant in variants}) == len(listed)
    assert values.get("against", variants[0].label) in [variant.label for variant in variants]
