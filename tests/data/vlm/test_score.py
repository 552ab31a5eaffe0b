import json
import subprocess
import sys

import pytest

from tests.data.datasets.open_ended import write_official
from vqla_data import build_dataset
from vqla_data.schema import Box
from vqla_data.vlm.conventions import CONVENTIONS, get_convention


@pytest.fixture
def truth(surgery):
    return [{"id": p.id, "answer": p.answer, "box": p.box} for p in surgery.pairs("test")]


@pytest.fixture
def score(cli, surgery, tmp_path):
    def run(lines, *flags):
        text = lines if isinstance(lines, str) else "\n".join(map(json.dumps, lines))
        (tmp_path / "p.jsonl").write_text(text, encoding="utf-8")
        return cli("vqla-train", "score", "one", tmp_path / "p.jsonl", "--workspace", surgery.workspace.root, *flags)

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
    return [p | {"box": p["box"] and change(*p["box"])} for p in truth]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda truth: truth[2:], "is missing 2 of"),
        (lambda truth: [*truth, truth[0]], "repeated ids"),
        (lambda truth: [*truth, {"id": "nobody", "answer": "x"}], "unknown to 'one': nobody"),
        (lambda truth: [truth[0], {"id": "x"}], "answer or text is required"),
        (lambda truth: boxed(truth, lambda *box: [value / 2000 for value in box]), "fractions of the frame"),
        (lambda truth: boxed(truth, lambda a, b, c, d: [a, b, c - a, d - b]), "x, y, width, height"),
        (lambda truth: boxed(truth, lambda *box: [float("nan")] * 4), "finite"),
        (lambda truth: [p | {"text": "a hook"} for p in truth], "holds the true answer"),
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


def replies(surgery, name, move=lambda box: box):
    def text(pair, frame):
        box = pair.box and get_convention(name).write(pair.subject, move(pair.box), frame.width, frame.height)
        return f"<think>No, wait: 1, 2, 3, 4.</think>The answer is {pair.answer.replace('_', ' ')}.\n{box or ''}"

    frames = surgery.frames()
    return [{"id": pair.id, "text": text(pair, frames[pair.key])} for pair in surgery.pairs("test")]


@pytest.mark.parametrize("name", CONVENTIONS)
def test_perfect_replies_score_100_but_for_the_rounding_of_their_boxes(score, surgery, name):
    found = json.loads(score(replies(surgery, name), "--boxes", name, "--json").stdout)
    assert (found["accuracy"], found["grounded_accuracy"]) == (100, 100)
    assert found["miou"] > 99.5


def test_markup_that_tells_its_scale_needs_no_flag(score, surgery):
    result = score(replies(surgery, "paligemma"), "--json")
    assert json.loads(result.stdout)["miou"] > 99.5
    assert "paligemma's markup" in result.stderr


@pytest.mark.parametrize(
    ("written", "flags"),
    [
        ("qwen3-vl", ()),
        ("llava", ()),
        ("qwen3-vl", ("--boxes", "qwen2.5-vl")),
        ("qwen2.5-vl", ("--boxes", "qwen3-vl")),
        ("gemini", ("--boxes", "internvl")),
        ("florence-2", ("--boxes", "pixels")),
        ("llava", ("--boxes", "qwen2-vl")),
    ],
)
def test_a_scale_in_doubt_is_refused_with_the_convention_that_fits(score, surgery, written, flags):
    result = score(replies(surgery, written), *flags)
    assert result.returncode == 1
    assert f"--boxes {written}" in result.stderr


def test_thousandths_are_noticed_even_where_they_lie_inside_the_frame(score, surgery):
    lines = [
        {"id": p.id, "answer": p.answer, "box": p.box.scaled(1000 / 1280, 1000 / 1024)}
        for p in surgery.pairs("test")
        if p.box and p.video == "v3"
    ]
    assert "--boxes qwen3-vl" in score(lines, "--partial").stderr
    assert json.loads(score(lines, "--partial", "--boxes", "qwen3-vl", "--json").stdout)["miou"] == pytest.approx(100)


def test_a_model_that_draws_bad_boxes_is_scored_once_its_convention_is_named(score, surgery):
    lines = replies(surgery, "pixels", lambda box: Box(3000, 3000, 4000, 4000))
    assert "give --boxes pixels" in score(lines).stderr
    assert json.loads(score(lines, "--boxes", "pixels", "--json").stdout)["miou"] == 0


def test_unreadable_replies_are_counted_and_wrong(score, surgery):
    lines = replies(surgery, "pixels")
    lines[0]["text"], lines[1]["text"] = "I cannot help with that.", None
    result = score(lines, "--json")
    found = json.loads(result.stdout)
    assert (found["unreadable"], found["accuracy"]) == (2, pytest.approx(100 - 200 / len(lines)))
    assert f"2 of {len(lines)} replies could not be read" in result.stderr
