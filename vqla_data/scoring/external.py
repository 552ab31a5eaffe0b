"""`vqla-train score`: marking a file of predictions against a dataset."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vqla_data.errors import UsageError, VqlaError, first_few, nearest
from vqla_data.questions.names import Names, fold
from vqla_data.questions.templates import ANSWER_KINDS
from vqla_data.schema import SPLITS, Prediction, QAPair
from vqla_data.scoring.metrics import OPEN_ENDED, Mark, Scores, mark, summarise
from vqla_data.scoring.predictions import read_predictions
from vqla_data.source.naming import SPLIT_NAMES
from vqla_data.store.dataset import Dataset

BOX_FORM = "Boxes are x1, y1, x2, y2 in pixels of the frame."


class Scored(NamedTuple):
    split: str
    marks: list[Mark]
    notes: list[str]
    """What was left out or could not be matched."""

    @property
    def scores(self) -> Scores:
        return summarise(self.marks)

    def by_type(self) -> dict[str, list[Mark]]:
        types = defaultdict(list)
        for entry in self.marks:
            types[entry.pair.type].append(entry)
        return dict(sorted(types.items()))


def _respell(dataset: Dataset, pairs: Sequence[QAPair], predictions: Sequence[Prediction]) -> list[str]:
    """Give each answer the spelling of the class that it means for its type of question."""
    names, unknown = Names(dataset.manifest.vocabulary), Counter[str]()
    written = defaultdict(list)
    for pair in pairs:
        written[pair.key, pair.question, fold(pair.answer)].append(pair.answer)
    for pair, prediction in zip(pairs, predictions, strict=True):
        said, kind = prediction.answer, ANSWER_KINDS.get(pair.type)
        fitting = written.get((pair.key, pair.question, fold(said)), [])
        known = pair.answer if pair.answer in fitting else next(iter(fitting), kind and names.find(said, kind))
        prediction.answer = known or said
        if kind and not known:
            unknown[f"'{said[:40]}'"] += 1
    if not unknown:
        return []
    listed = first_few(answer for answer, _ in unknown.most_common())
    return [f"{unknown.total():,} answers are no class of their question's type, and count as wrong: {listed}"]


def _check_boxes(path: Path, pairs: Sequence[QAPair], predictions: Sequence[Prediction]) -> list[str]:
    asked = [prediction.box for pair, prediction in zip(pairs, predictions, strict=True) if pair.box]
    boxes = [box for box in asked if box]
    if any(box.area for box in boxes) and all(max(box) <= 1.5 for box in boxes):
        raise VqlaError(f"The boxes in {path} are fractions of the frame. {BOX_FORM}")
    inverted = sum(box.width < 0 or box.height < 0 for box in boxes)
    if inverted > max(len(boxes) / 5, 2):
        raise VqlaError(f"{inverted:,} boxes in {path} end before they start, as x, y, width, height do. {BOX_FORM}")
    counts = {"have no box": len(asked) - len(boxes), "have a box that ends before it starts": inverted}
    return [f"{count:,} predictions {what}, and get an IoU of 0" for what, count in counts.items() if count]


def score_file(dataset: Dataset, path: Path | str, split: str = "test", partial: bool = False) -> Scored:
    """Mark the predictions in a file. Each pair of the split needs exactly one, unless `partial`."""
    path, split = Path(path).expanduser(), SPLIT_NAMES.get(split.lower(), split.lower())
    if split not in SPLITS:
        raise UsageError(f"There is no split '{split}'. {nearest(split, SPLITS)}")
    given = read_predictions(path)
    pairs, found, unknown = [], Counter[str](), dict.fromkeys(given)
    for pair in dataset.pairs():
        if pair.split == split:
            pairs.append(pair)
        if pair.id in given:
            found[pair.split] += 1
            unknown.pop(pair.id, None)
    if unknown:
        raise VqlaError(
            f"{len(unknown):,} ids in {path} are unknown to '{dataset.name}': {first_few(unknown)}. "
            f"`vqla-data export {dataset.name} --format jsonl` lists its ids."
        )
    if not found[split]:
        other = found.most_common(1)[0][0]
        raise VqlaError(f"{path} holds no prediction for the {split} split, but for {other}; give --split {other}.")
    missing = [pair.id for pair in pairs if pair.id not in given]
    if missing and not partial:
        raise VqlaError(
            f"{path} is missing {len(missing):,} of the {len(pairs):,} {split} pairs: {first_few(missing)}. "
            "Predict them too, or score only the others with --partial."
        )
    notes = [f"{len(missing):,} pairs have no prediction, and are left out"] if missing else []
    if others := found.total() - found[split]:
        notes.append(f"{others:,} predictions are for other splits, and are left out")
    # Pairs without a prediction are marked too, since they are references for the others.
    predictions = [given.get(pair.id) or Prediction(id=pair.id, answer="") for pair in pairs]
    answered = [pair for pair in pairs if pair.id in given]
    metric = dataset.manifest.metric
    if metric not in OPEN_ENDED:
        said = [given[pair.id] for pair in answered]
        notes += _respell(dataset, answered, said) + _check_boxes(path, answered, said)
    marks = mark(pairs, predictions, dataset.frames(pairs[0].split), metric)
    return Scored(split, [entry for entry in marks if entry.pair.id in given], notes)
