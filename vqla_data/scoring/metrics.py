"""Scores, in percent. Each pair is marked against all references of its question; scores are means of marks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from vqla_data.questions.templates import answer_class, question_key
from vqla_data.schema import Box, Frame, FrameKey, Metric, Prediction, QAPair
from vqla_data.scoring import vqa, wups

Scores = dict[str, float]
GROUNDED_IOU = 0.5


# The metrics that mark answers as free text, each as its benchmark does.
OPEN_ENDED: dict[Metric, Callable[[QAPair, str], Scores]] = {"vqa_accuracy": vqa.values, "wups": wups.values}


class Mark(NamedTuple):
    """How one pair was answered."""

    pair: QAPair
    prediction: Prediction
    values: Scores
    """Each from 0 to 1, by the key of the score that is its mean. Box scores are absent if the pair has no box."""


def paper_iou(first: Box, second: Box) -> float:
    """The published "IoU" of boxes scaled to [0, 1]: 1 is added to every side, and nothing is clamped."""

    def area(box: Box) -> float:
        return (box.width + 1) * (box.height + 1)

    shared = area(first.intersection(second))
    whole = area(first) + area(second) - shared
    return shared / whole if whole else 0.0


def _values(pair: QAPair, references: list[QAPair], prediction: Prediction, frame: Frame) -> Scores:
    said = answer_class(pair.type, prediction.answer)
    right = [said == answer_class(pair.type, reference.answer) for reference in references]
    values = {"accuracy": float(any(right)), "paper_accuracy": float(said == answer_class(pair.type, pair.answer))}
    if pair.box:
        box, scale = prediction.box, (1 / frame.width, 1 / frame.height)
        ious = [box.iou(reference.box) if box and reference.box else 0.0 for reference in references]
        values["miou"] = max(ious)
        values["grounded_accuracy"] = float(
            any(ok and iou >= GROUNDED_IOU for ok, iou in zip(right, ious, strict=True))
        )
        values["paper_miou"] = paper_iou(box.scaled(*scale), pair.box.scaled(*scale)) if box else 0.0
    return values


def mark(
    pairs: Sequence[QAPair],
    predictions: Sequence[Prediction],
    frames: Mapping[FrameKey, Frame],
    metric: Metric = "accuracy",
) -> list[Mark]:
    """Mark each pair by the prediction at the same position. `metric` is that of the dataset's manifest.

    An answer is right if it is of the same class as that of any pair which asks the same of the same frame.
    """
    references = defaultdict(list)
    for pair in pairs:
        references[pair.key, question_key(pair.question)].append(pair)
    marks = []
    for pair, guess in zip(pairs, predictions, strict=True):
        if metric in OPEN_ENDED:
            values = OPEN_ENDED[metric](pair, guess.answer)
        else:
            values = _values(pair, references[pair.key, question_key(pair.question)], guess, frames[pair.key])
        marks.append(Mark(pair, guess, values))
    return marks


def summarise(marks: Sequence[Mark]) -> Scores:
    """The scores of some marks; empty if there are none."""
    if not marks:
        return {}
    classes = {answer_class(entry.pair.type, entry.pair.answer) for entry in marks}
    by_name = {key: (kind, key) for kind, key in sorted(classes)}

    def class_meant(type: str, answer: str) -> tuple[str, str]:
        """A wrong answer may be a class of another kind, as `hook` is when a place was asked for."""
        said = answer_class(type, answer)
        return said if said in classes else by_name.get(said[1], said)

    columns = defaultdict(list)
    true: Counter[tuple[str, str]] = Counter()
    predicted: Counter[tuple[str, str]] = Counter()
    hits: Counter[tuple[str, str]] = Counter()
    for pair, prediction, values in marks:
        for key, value in values.items():
            columns[key].append(value)
        right = values["accuracy"] == 1
        answer = answer_class(pair.type, pair.answer)
        true[answer] += 1
        hits[answer] += right
        predicted[answer if right else class_meant(pair.type, prediction.answer)] += 1
    columns["balanced_accuracy"] = [hits[answer] / count for answer, count in true.items()]
    columns["f1"] = [2 * hits[answer] / (count + predicted[answer]) for answer, count in true.items()]
    return {key: 100 * fmean(columns[key]) for key in sorted(columns, key=lambda key: key.startswith("paper_"))}


def average(scores: Sequence[Scores]) -> Scores:
    """The unweighted mean of each score, over the entries that have it."""
    keys = dict.fromkeys(key for entry in scores for key in entry)
    return {key: fmean(entry[key] for entry in scores if key in entry) for key in keys}
