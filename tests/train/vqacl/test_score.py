import json
import subprocess
import sys

import pytest

from tests.data.datasets.open_ended import write_official
from vqla_data import build_dataset, open_dataset


@pytest.fixture
def truth(stages):
    return [{"id": p.id, "answer": p.answer, "box": list(p.box)} for p in open_dataset("one", stages).pairs("test")]


@pytest.fixture
def score(cli, stages, tmp_path):
    def run(lines, *flags):
        text = lines if isinstance(lines, str) else "\n".join(map(json.dumps, lines))
        (tmp_path / "p.jsonl").write_text(text, encoding="utf-8")
        return cli("vqla-train", "score", "one", tmp_path / "p.jsonl", "--workspace", stages.root, *flags)

    return run


def test_the_truth_scores_100_however_it_is_spelled_and_saved(score, truth):
    spelled = [{"ID": p["id"], "Answer": p["answer"].replace("-", " ").title(), "box": p["box"], "x": 1} for p in truth]
    for text in ("\ufeff" + "\r\n\r\n".join(map(json.dumps, spelled[::-1])), json.dumps(spelled, indent=2)):
        assert set(json.loads(score(text, "--json").stdout).values()) == {100}


def test_a_class_of_another_type_is_wrong_and_named(score, truth):
    result = score([p | {"answer": "left-top"} for p in truth])
    assert "no class of their question's type" in result.stderr
    assert "location" in result.stdout


def test_partial_scores_the_rest(score, truth):
    result = score(truth[3:], "--partial", "--json")
    assert json.loads(result.stdout)["accuracy"] == 100
    assert "3 pairs have no prediction" in result.stderr


def test_answers_without_boxes_get_no_overlap(score, truth):
    found = json.loads(score([p | {"box": None} for p in truth], "--json").stdout)
    assert (found["accuracy"], found["miou"]) == (100, 0)


def boxed(truth, change):
    return [p | {"box": change(*p["box"])} for p in truth]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda truth: truth[2:], "is missing 2 of"),
        (lambda truth: [*truth, truth[0]], "repeated ids"),
        (lambda truth: [*truth, {"id": "nobody", "answer": "x"}], "unknown to 'one': nobody"),
        (lambda truth: [truth[0], {"id": "x"}], "line 2: answer"),
        (lambda truth: boxed(truth, lambda *box: [value / 2000 for value in box]), "fractions of the frame"),
        (lambda truth: boxed(truth, lambda a, b, c, d: [a, b, c - a, d - b]), "x, y, width, height"),
        (lambda truth: boxed(truth, lambda *box: [float("nan")] * 4), "finite"),
        (lambda truth: "id,answer", "not JSON"),
        (lambda truth: "[" * 100_000, "not JSON"),
        (lambda truth: "", "no predictions"),
    ],
)
def test_bad_predictions_are_refused_by_cause(score, truth, change, said):
    result = score(change(truth))
    assert result.returncode == 1
    assert said in result.stderr


def test_the_wrong_split_is_named(score, truth):
    assert "give --split test" in score(truth, "--split", "val").stderr
    assert score(truth, "--split", "tset").returncode == 2


def test_vqa_results_are_scored_without_torch(workspace, tmp_path):
    write_official(tmp_path / "raw", "val2014", [(10, 1, "how many", "How many dogs?", ["2"] * 2 + ["3"] * 8)])
    build_dataset("vqa-v2", tmp_path / "raw")
    (tmp_path / "results.json").write_text('[{"question_id": 10, "answer": "two"}]', encoding="utf-8")
    program = "import sys; sys.modules['torch'] = None; from vqla_train.cli import main; main()"
    command = [sys.executable, "-c", program, "score", "vqa-v2", tmp_path / "results.json", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["vqa_accuracy"] == 60
