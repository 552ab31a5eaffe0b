"""What single predictions show: the confusion matrix, and the best and worst of them on their frames."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from vqla_data.pages.boxes import PREDICTED, TRUTH, Drawn
from vqla_data.pages.frames import frame_figure
from vqla_data.pages.html import Block, Figure, Gallery
from vqla_data.pages.table import Cell, Column, Table, number
from vqla_data.questions.templates import question_key
from vqla_data.schema import QAPair
from vqla_data.scoring.metrics import Mark
from vqla_train.report.evidence import Evidence, Tested

MOST_ANSWERS = 26
EXAMPLES = 8
Marks = Mapping[str, Sequence[Mark]]


def confusion_table(marks: Marks) -> Table:
    """A prediction that matches another reference of its question counts on the diagonal."""
    cells: Counter[tuple[str, str]] = Counter()
    answers: Counter[str] = Counter()
    types = {}
    for pair, prediction, values in (marked for test in marks.values() for marked in test):
        cells[pair.answer, pair.answer if values["accuracy"] == 1 else prediction.answer] += 1
        answers[pair.answer] += 1
        types[pair.answer] = pair.type
    shown = sorted((answer for answer, _ in answers.most_common(MOST_ANSWERS)), key=lambda name: (types[name], name))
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


def _varied(ranked: Sequence[tuple[str, Mark]], evidence: Evidence) -> Iterator[tuple[str, Mark]]:
    """In order, but with no frame twice, and at first with no more than two of a subject."""
    frames = set()
    for most in (2, len(ranked)):
        subjects: Counter[str | None] = Counter()
        for test, marked in ranked:
            frame = evidence.tests[test].dataset.manifest.collection, marked.pair.key
            if frame not in frames and subjects[marked.pair.subject] < most:
                frames.add(frame)
                subjects[marked.pair.subject] += 1
                yield test, marked


def _references(pair: QAPair, tested: Tested) -> list[QAPair]:
    asked = question_key(pair.question)
    return [other for other in tested.pairs if other.key == pair.key and question_key(other.question) == asked]


def _figure(test: str, marked: Mark, tested: Tested) -> Figure | None:
    pair, prediction, values = marked
    references = _references(pair, tested)
    boxes = [Drawn(reference.box, reference.answer, TRUTH) for reference in references if reference.box]
    boxes += [Drawn(prediction.box, prediction.answer, PREDICTED)] if prediction.box else []
    truth = " or ".join(dict.fromkeys(reference.answer for reference in references))
    verdict = "correct" if values["accuracy"] == 1 else f"should be {truth}"
    overlap = f"; IoU {values['miou']:.2f}" if "miou" in values else ""
    detail = f"{prediction.answer}: {verdict}{overlap}\n{test}, {pair.video}, frame {pair.frame}"
    return frame_figure(tested.dataset, tested.frames[pair.key], boxes, pair.question, detail)


def _examples(title: str, ranked: Sequence[tuple[str, Mark]], evidence: Evidence) -> Block:
    """On their frames or, without frames, as a table."""
    boxed = any(marked.pair.box for _, marked in ranked)
    framed = [(test, marked) for test, marked in ranked if evidence.tests[test].frames[marked.pair.key].path]
    tried = islice(_varied(framed, evidence), 4 * EXAMPLES)
    figures = filter(None, (_figure(test, marked, evidence.tests[test]) for test, marked in tried))
    if shown := list(islice(figures, EXAMPLES)):
        return Gallery(title, shown, "frames", "Blue: the truth. Yellow: the prediction." * boxed)
    columns = [Column(name, text=True) for name in ("test set", "video", "question", "truth", "predicted")]
    table = Table(title, columns + [Column("IoU")] * boxed, note="The frames are not at hand.")
    for test, (pair, prediction, values) in islice(_varied(ranked, evidence), EXAMPLES):
        overlap = [number(values.get("miou"), 2)] * boxed
        table.add(test, pair.video, pair.question, pair.answer, prediction.answer, *overlap)
    return table


def best_and_worst(marks: Marks, evidence: Evidence, headline: str) -> list[Block]:
    """Each is taken from its own half of the ranking. Of equally good or bad predictions, the surest come first."""

    def quality(entry: tuple[str, Mark]) -> float:
        return entry[1].values.get(headline, 0) + entry[1].values.get("miou", 0)

    entries = [(test, marked) for test in marks for marked in marks[test]]
    entries.sort(key=lambda entry: -(entry[1].prediction.confidence or 0))
    half = (len(entries) + 1) // 2
    best, worst = (sorted(entries, key=quality, reverse=reverse)[:half] for reverse in (True, False))
    return [_examples("Best predictions", best, evidence), _examples("Worst predictions", worst, evidence)]
