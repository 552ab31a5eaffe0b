"""What single predictions show: the confusion matrix, and the best and worst of them on their frames."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from vqla_data.pages.boxes import PREDICTED, TRUTH, Drawn
from vqla_data.pages.frames import frame_figure
from vqla_data.pages.html import Block, Figure, Gallery, Page
from vqla_data.pages.table import Cell, Column, Table, number
from vqla_data.questions.templates import question_key
from vqla_data.questions.types import FREE
from vqla_data.scoring.metrics import GROUNDED_IOU, Mark
from vqla_train.core.stage import Samples
from vqla_train.report.trial import Marks

EXAMPLES_PAGE = "examples.html"
MOST_ANSWERS = 26
LEAST_FREE = 5  # a rarer answer to a free question may tell of one patient
EXAMPLES = 8
Example = tuple[Samples, Mark]
Heatmaps = Callable[[Samples], np.ndarray | None]
"""Gives pairs × rows × columns, or None for a model that has no heatmap."""


def confusion_table(marks: Marks) -> Table:
    """A prediction that matches another reference of its question counts on the diagonal."""
    cells: Counter[tuple[str, str]] = Counter()
    answers: Counter[str] = Counter()
    types = {}
    for pair, prediction, values in (marked for test in marks.values() for marked in test):
        cells[pair.answer, pair.answer if values["accuracy"] == 1 else prediction.answer] += 1
        answers[pair.answer] += 1
        types[pair.answer] = pair.type
    common = (answer for answer, count in answers.most_common() if types[answer] != FREE or count >= LEAST_FREE)
    shown = sorted(islice(common, MOST_ANSWERS), key=lambda name: (types[name], name))
    note = "Rows are the true answers, columns the predicted ones. The darker, the greater the share of the row."
    if len(answers) > len(shown):
        note += f" The {len(shown)} commonest of {len(answers):,} answers are shown."
    table = Table("Confusion matrix", [Column("", text=True), *map(Column, [*shown, "any other"])], [], note, True)
    for answer in shown:
        counts = [cells[answer, predicted] for predicted in shown]
        counts.append(answers[answer] - sum(counts))
        signs = (1 if predicted == answer else -1 for predicted in [*shown, None])
        row = zip(counts, signs, strict=True)
        table.add(answer, *(Cell(f"{n:,}" if n else "", shade=sign * n / answers[answer]) for n, sign in row))
    return table


def _varied(ranked: Sequence[Example]) -> Iterator[Example]:
    """In order, but with no frame twice, and at first with no more than two of a subject."""
    frames = set()
    for most in (2, len(ranked)):
        subjects: Counter[str | None] = Counter()
        for test, marked in ranked:
            frame = test.frames[marked.pair.key].collection, marked.pair.key
            if frame not in frames and subjects[marked.pair.subject] < most:
                frames.add(frame)
                subjects[marked.pair.subject] += 1
                yield test, marked


def _figure(test: Samples, marked: Mark, heatmaps: Heatmaps) -> Figure | None:
    pair, prediction, values = marked
    asked = question_key(pair.question)
    references = [other for other in test.pairs if other.key == pair.key and question_key(other.question) == asked]
    boxes = [Drawn(reference.box, reference.answer, TRUTH) for reference in references if reference.box]
    boxes += [Drawn(prediction.box, prediction.answer, PREDICTED)] if prediction.box and pair.box else []
    truth = " or ".join(dict.fromkeys(reference.answer for reference in references))
    verdict = "correct" if values["accuracy"] == 1 else f"should be {truth}"
    overlap = f"; IoU {values['miou']:.2f}" if "miou" in values else ""
    detail = f"{prediction.answer}: {verdict}{overlap}\n{test.name}, {pair.video}, frame {pair.frame}"
    maps = heatmaps(test.select(test.name, [pair]))
    heatmap, looked = (None, "") if maps is None else (maps[0], "\nGreen: where the model looked.")
    return frame_figure(test.dataset, test.frames[pair.key], boxes, pair.question, detail + looked, heatmap)


def _examples(ranked: Sequence[Example], heatmaps: Heatmaps) -> Block:
    """On their frames or, without frames, as a table."""
    boxed = any(marked.pair.box for _, marked in ranked)
    framed = [(test, marked) for test, marked in ranked if test.frames[marked.pair.key].path]
    figures = filter(None, (_figure(*example, heatmaps) for example in islice(_varied(framed), 4 * EXAMPLES)))
    if shown := list(islice(figures, EXAMPLES)):
        return Gallery("", shown, "frames", "Blue: the truth. Yellow: the prediction." * boxed)
    columns = [Column(name, text=True) for name in ("test set", "video", "question", "truth", "predicted")]
    table = Table("The frames are not at hand", columns + [Column("IoU")] * boxed)
    for test, (pair, prediction, values) in islice(_varied(ranked), EXAMPLES):
        overlap = [number(values.get("miou"), 2)] * boxed
        table.add(test.name, pair.video, pair.question, pair.answer, prediction.answer, *overlap)
    return table


def examples_page(title: str, marks: Marks, tests: Sequence[Samples], headline: str, heatmaps: Heatmaps) -> Page:
    """The best and worst predictions, each from its own half of the ranking. Of equals, the surest come first."""

    def quality(example: Example) -> float:
        """A right answer that needs no box ranks with one whose box is just good enough."""
        values = example[1].values
        return values[headline] + values.get("miou", values[headline] * GROUNDED_IOU)

    examples = [(test, marked) for test in tests for marked in marks[test.name]]
    examples.sort(key=lambda example: -(example[1].prediction.confidence or 0))
    page = Page(f"Examples of {title}", "This page names videos. The one to share is report.html.")
    for heading, reverse in (("Best predictions", True), ("Worst predictions", False)):
        half = sorted(examples, key=quality, reverse=reverse)[: (len(examples) + 1) // 2]
        page.add(heading, [_examples(half, heatmaps)])
    return page
