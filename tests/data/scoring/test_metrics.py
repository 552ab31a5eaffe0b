import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vqla_data.questions.templates import answer_class
from vqla_data.schema import Box, Frame, Prediction, QAPair
from vqla_data.scoring import continual
from vqla_data.scoring.metrics import average, mark, paper_iou, summarise

LEFT, RIGHT = Box(0, 0, 20, 20), Box(60, 0, 80, 20)


def pair(answer, box=None, frame=0, question="Where is grasper located?"):
    return QAPair(
        id="", type="location", video="v", frame=frame, split="test", question=question, answer=answer, box=box
    )


def scores(pairs, guesses):
    frames = {p.key: Frame(collection="c", video="v", frame=p.frame, width=100, height=100) for p in pairs}
    return summarise(mark(pairs, [Prediction(id="", answer=answer, box=box) for answer, box in guesses], frames))


@pytest.mark.parametrize(("other", "published"), [(Box(25, 0, 45, 20), 65.52), (Box(30, 30, 50, 50), 39.13)])
def test_the_published_iou_rewards_boxes_that_do_not_touch(other, published):
    found = scores([pair("left-top", LEFT)], [("left-top", other)])
    assert found["paper_miou"] == pytest.approx(published, abs=0.005)
    assert found["miou"] == found["grounded_accuracy"] == 0


def test_either_of_two_graspers_is_right_but_not_in_the_published_scores():
    found = scores([pair("left-top", LEFT), pair("right-top", RIGHT)], [("left-top", LEFT)] * 2)
    assert [found[key] for key in ("accuracy", "miou", "grounded_accuracy", "balanced_accuracy", "f1")] == [100] * 5
    assert found["paper_accuracy"] == 50


def test_grounding_needs_the_answer_and_the_box_of_one_reference():
    found = scores([pair("left-top", LEFT), pair("right-top", RIGHT)], [("left-top", RIGHT)] * 2)
    assert (found["accuracy"], found["miou"], found["grounded_accuracy"]) == (100, 100, 0)


@pytest.mark.parametrize(("height", "grounded"), [(10, 100), (9.9, 0)])
def test_grounding_starts_at_half_overlap(height, grounded):
    assert scores([pair("a", LEFT)], [("a", Box(0, 0, 20, height))])["grounded_accuracy"] == grounded


@pytest.mark.parametrize("other", [{"frame": 1}, {"question": "Where is hook located?"}])
def test_other_frames_and_questions_are_no_references(other):
    assert scores([pair("a"), pair("b", **other)], [("b", None), ("a", None)])["accuracy"] == 0


def test_a_missing_box_scores_zero_and_pairs_without_one_are_not_counted():
    pairs = [pair("a", LEFT), pair("a", LEFT, 1), pair("a", None, 2)]
    assert scores(pairs, [("a", LEFT), ("a", None), ("a", LEFT)])["miou"] == 50
    assert "miou" not in scores(pairs[2:], [("a", LEFT)])


@pytest.mark.parametrize("seed", range(5))
def test_macro_scores_follow_from_precision_and_recall(seed):
    draw = random.Random(seed)
    true, said = draw.choices("abc", [6, 3, 1], k=60), draw.choices("abcd", k=60)
    recalls, f1s = [], []
    for label in set(true):
        hits = sum(t == s == label for t, s in zip(true, said, strict=True))
        recall, precision = hits / true.count(label), hits / max(said.count(label), 1)
        recalls.append(recall)
        f1s.append(2 * precision * recall / (precision + recall) if hits else 0)
    found = scores([pair(answer, frame=n) for n, answer in enumerate(true)], [(answer, None) for answer in said])
    assert found["balanced_accuracy"] == pytest.approx(100 * sum(recalls) / len(recalls))
    assert found["f1"] == pytest.approx(100 * sum(f1s) / len(f1s))


sides = st.integers(1, 50)
boxes = st.builds(lambda x, y, w, h: Box(x - 1, y - 1, x + w - 1, y + h - 1), sides, sides, sides, sides)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(boxes, boxes)
def test_iou_counts_pixels_and_the_published_one_is_symmetric(first, second):
    def pixels(box):
        return {(x, y) for x in range(box.x1, box.x2) for y in range(box.y1, box.y2)}

    counted = len(pixels(first) & pixels(second)) / len(pixels(first) | pixels(second))
    assert scores([pair("a", first)], [("a", second)])["miou"] == pytest.approx(100 * counted)
    first, second = first.scaled(0.01, 0.01), second.scaled(0.01, 0.01)
    assert paper_iou(first, second) == pytest.approx(paper_iou(second, first))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), *[st.sampled_from("ab"), boxes] * 2), min_size=1, max_size=8))
def test_scores_are_ordered_and_do_not_depend_on_the_order_of_pairs(rows):
    pairs, guesses = [pair(row[1], row[2], row[0]) for row in rows], [row[3:] for row in rows]
    found = scores(pairs, guesses)
    assert 0 <= max(found["grounded_accuracy"], found["paper_accuracy"]) <= found["accuracy"] <= 100
    assert scores(pairs[::-1], guesses[::-1]) == pytest.approx(found)
    assert set(scores(pairs, [(p.answer, p.box) for p in pairs]).values()) == {100}


def test_the_average_is_unweighted_and_skips_absent_scores():
    assert average([{"accuracy": 10, "miou": 30}, {"accuracy": 20}]) == {"accuracy": 15, "miou": 30}


def test_a_class_is_its_kind_and_its_folded_name():
    assert answer_class("tool", "Specimen Bag") == answer_class("tool", "specimenbag")
    assert answer_class("tool", "suction") != answer_class("action", "Suction")
    assert answer_class("location", "upper left") == answer_class("anatomy", "left-top")
    assert answer_class("count", "Two") == answer_class("count", "2")
    assert answer_class("other", "1-2") != answer_class("other", "12")


@pytest.mark.parametrize("matrix", [[[60], [70, 50], [40, 45, 80]], [[60, 99, 99], [70, 50, 99], [40, 45, 80]]])
def test_the_continual_summaries_of_the_worked_example(matrix):
    assert continual.average_performance(matrix) == 55
    assert continual.forgetting(matrix) == 17.5
    assert continual.backward_transfer(matrix) == -12.5


def test_forgetting_is_not_clipped_and_needs_two_tasks():
    assert continual.forgetting([[10], [30, 5]]) == -20
    assert continual.forgetting([[10]]) is continual.backward_transfer([[10]]) is None
