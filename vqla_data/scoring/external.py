"""`vqla-train score`: marking another program's predictions against a dataset."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vqla_data.errors import UsageError, VqlaError, first_few, nearest
from vqla_data.schema import SPLITS, Frame, FrameKey, Prediction, QAPair
from vqla_data.scoring.metrics import OPEN_ENDED, Mark, Scores, mark, summarise
from vqla_data.scoring.predictions import Entry, by_id, read_entries
from vqla_data.source.aliases import real_ids
from vqla_data.source.naming import SPLIT_NAMES
from vqla_data.store.dataset import Dataset
from vqla_data.vlm.choices import Choices
from vqla_data.vlm.replies import UNREADABLE, box_numbers, short_answer
from vqla_data.vlm.scale import WrittenBox, check_scale, convention_of

_ONE_NAME = re.compile(r"[\w-]+")


class Scored(NamedTuple):
    """The marks of one file of predictions."""

    split: str
    marks: list[Mark]
    notes: list[str]
    """What was left out or could not be read."""

    @property
    def scores(self) -> Scores:
        """The scores of all marks, in percent."""
        return summarise(self.marks)

    @property
    def unreadable(self) -> int:
        """How many replies give no single answer that their question allows. They count as wrong."""
        return sum(entry.prediction.note == UNREADABLE for entry in self.marks)

    def by_type(self) -> dict[str, list[Mark]]:
        """The marks of each type of question."""
        types = defaultdict(list)
        for entry in self.marks:
            types[entry.pair.type].append(entry)
        return dict(sorted(types.items()))


def _read_answers(choices: Choices, answered: Sequence[tuple[QAPair, Entry]], source: object) -> list[str | None]:
    def read(pair: QAPair, reply: str, is_name: bool = False) -> str | None:
        answers = choices.reader(choices.kind(pair.type, pair.question))
        return answers.exact(reply) if is_name else answers.read(reply, pair.question)

    if all(entry.answer == pair.answer and entry.text for pair, entry in answered) and any(
        read(pair, entry.text or "") != read(pair, pair.answer) for pair, entry in answered
    ):
        raise VqlaError(f"Beside each text, {source} holds the true answer. Remove `answer` and `box`, or `text`.")
    # A classifier's label, such as `Retraction`, is not prose in which to look for the class `retract`.
    return [read(pair, entry.reply, bool(_ONE_NAME.fullmatch(entry.answer or ""))) for pair, entry in answered]


def _add_boxes(
    predictions: Mapping[str, Prediction],
    answered: Sequence[tuple[QAPair, Entry]],
    frames: Mapping[FrameKey, Frame],
    boxes: str | None,
    source: object,
) -> list[str]:
    """Give the predictions their boxes, in pixels, where the pair has one. Returns notes."""
    boxed = [(pair, entry) for pair, entry in answered if pair.box]
    convention = convention_of((entry.reply for _, entry in boxed if not entry.box), boxes, source)
    written = []
    for pair, entry in boxed:
        if numbers := entry.box or box_numbers(entry.reply, convention):
            size = frames[pair.key].width, frames[pair.key].height
            written.append(WrittenBox(numbers, *size, pair.box))
            predictions[pair.id].box = convention.to_box(numbers, *size)
    notes = check_scale(written, convention, bool(boxes), source)
    if not boxes and convention.name != "pixels":
        notes.append(f"the boxes have {convention.name}'s markup, and were read on its scale")
    found = [box for pair, _ in boxed if (box := predictions[pair.id].box)]
    inverted = sum(box.width < 0 or box.height < 0 for box in found)
    counts = {"have no box": len(boxed) - len(found), "have a box that ends before it starts": inverted}
    return notes + [f"{count:,} predictions {what}, and get an IoU of 0" for what, count in counts.items() if count]


def mark_entries(
    dataset: Dataset,
    pairs: Sequence[QAPair],
    frames: Mapping[FrameKey, Frame],
    entries: Mapping[str, Entry],
    boxes: str | None = None,
    source: object = "the predictions",
) -> tuple[list[Mark], list[str]]:
    """Read the answers and boxes out of the entries, and mark them.

    Args:
        dataset: Gives the vocabulary and the metric.
        pairs: Those that have an entry are marked. The others are still references for the same question.
        frames: The pairs' frames.
        entries: By the id of their pair.
        boxes: The name of the boxes' convention. Without one it is told from their markup, or else is pixels.
        source: What messages call the entries.

    Returns:
        The marks, and notes on what could not be read. Boxes whose scale is in doubt raise a `VqlaError`.
    """
    answered = [(pair, entries[pair.id]) for pair in pairs if pair.id in entries]
    predictions, notes = {pair.id: Prediction(id=pair.id, answer="") for pair in pairs}, []
    if dataset.manifest.metric in OPEN_ENDED:
        for pair, entry in answered:
            predictions[pair.id].answer = short_answer(entry.reply) if entry.answer is None else entry.answer
    elif answered:
        choices, unread = Choices(), Counter[str]()
        choices.add(dataset.manifest.vocabulary, pairs)
        for (pair, entry), answer in zip(answered, _read_answers(choices, answered, source), strict=True):
            # A class of another type stays as it was given, so that F1 counts it as its run did.
            predictions[pair.id].answer = answer or entry.answer or ""
            if not answer:
                predictions[pair.id].note = UNREADABLE
                unread[repr(entry.reply[:40])] += 1
        if unread:
            notes.append(
                f"{unread.total():,} of {len(answered):,} replies could not be read, and count as wrong. They give no "
                f"class of their question's type, or several: {first_few(reply for reply, _ in unread.most_common())}"
            )
        notes += _add_boxes(predictions, answered, frames, boxes, source)
    marks = mark(pairs, [predictions[pair.id] for pair in pairs], frames, dataset.manifest.metric)
    return [entry for entry in marks if entry.pair.id in entries], notes


def score_file(
    dataset: Dataset, path: Path | str, split: str = "test", partial: bool = False, boxes: str | None = None
) -> Scored:
    """Mark the predictions in a file. Each pair of the split needs exactly one, unless `partial`.

    `boxes` names the convention of the file's boxes, as for `mark_entries`.
    """
    path, split = Path(path).expanduser(), SPLIT_NAMES.get(split.lower(), split.lower())
    if split not in SPLITS:
        raise UsageError(f"There is no split '{split}'. {nearest(split, SPLITS)}")
    own = real_ids(dataset.pairs(), dataset.workspace)  # an export may have given the videos aliases
    given = {own.get(id, id): entry for id, entry in by_id(read_entries(path), path).items()}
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
    marks, reading_notes = mark_entries(dataset, pairs, dataset.frames(pairs[0].split), given, boxes, path)
    return Scored(split, marks, notes + reading_notes)
