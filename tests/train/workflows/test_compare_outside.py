import json

import pytest

from tests.train.tiny import NAMES
from vqla_data import VqlaError, open_dataset
from vqla_train import compare

# VQACL's definitions give this an average of 58.3 and forgetting of 37.5.
MATRIX = [[75], [100, 50], [50, 25, 100]]
pytestmark = pytest.mark.usefixtures("no_report", "no_charts")


def lines(workspace, name, percent, **keys):
    """Whole replies, which are right about the first `percent` of the test frames."""
    pairs = list(open_dataset(name, workspace).pairs("test"))
    right = round(percent * len(pairs) / 100)
    replies = [f"The answer is {pair.answer}." if at < right else "No idea." for at, pair in enumerate(pairs)]
    return [{"id": pair.id, "text": reply, "box": pair.box, **keys} for pair, reply in zip(pairs, replies, strict=True)]


def write(file, entries):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(map(json.dumps, entries)), encoding="utf-8")
    return file


def test_stages_and_seeds_are_read_from_folders_or_from_lines(stages, tmp_path, cli):
    everything = []
    for seed in (0, 1):
        for stage, row in enumerate(MATRIX):
            for name, percent in zip(NAMES, row, strict=False):
                write(tmp_path / f"folders/seed{seed}/stage-{stage + 1}/{name}.jsonl", lines(stages, name, percent))
                everything += lines(stages, name, percent, seed=seed, stage=NAMES[stage], dataset=name)
    write(tmp_path / "lines.jsonl", everything)
    given = {"folders": "folders", "lines": "lines.jsonl", "last": "folders/seed0/stage-3"}
    flags = [word for label, path in given.items() for word in ("--predictions", f"{label}={tmp_path / path}")]
    result = cli(
        "vqla-train", "compare", *NAMES, *flags, "--workspace", stages.root, "--out", tmp_path / "out", "--json"
    )
    rows = json.loads(result.stdout)["methods"]
    assert rows["folders"] == rows["lines"] and rows["lines"]["seeds"] == [0, 1]
    assert rows["lines"]["forgetting"]["accuracy"]["mean"] == pytest.approx(37.5)
    assert rows["last"]["final"]["accuracy"]["mean"] == pytest.approx(175 / 3) and not rows["last"]["forgetting"]
    assert rows["last"]["stages"]["three"]["groups"]["new"]["accuracy"]["mean"] == 100
    assert rows["last"]["difference"]["average"]["average"]["miou"]["low"] > 0


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"one": "one"}, "missing .* of 'two'"),
        ({"one": "one", "two": "two", "stage-0/one": "one"}, "count from 1"),
        ({"one": "one", "two": "two", "seed-1/one": "one"}, "name their seed"),
        ({"a": "one", "b": "two"}, "two different predictions"),
    ],
)
def test_faults_are_named_before_anything_is_trained(stages, tmp_path, files, said):
    for file, name in files.items():
        write(tmp_path / f"theirs/{file}.jsonl", lines(stages, name, 100))
    with pytest.raises(VqlaError, match=said):
        compare(NAMES[:2], ["ft"], predictions={"theirs": tmp_path / "theirs"}, out=tmp_path / "out", workspace=stages)
    assert not list(tmp_path.glob("out/ft*"))
