"""The floor that any method must beat: answers that never look at the image."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from pydantic import Field

from vqla_data.questions.templates import question_key
from vqla_data.schema import FORMAT_VERSION, Box, Frame, FrameKey, Prediction, QAPair, Record

STEPS = 10_000  # coordinates are counted in these fractions of the frame


def _median(counts: Counter[int]) -> float:
    values = sorted(counts)
    reached = list(accumulate(counts[value] for value in values))
    middle = ((reached[-1] - 1) // 2, reached[-1] // 2)
    return sum(values[bisect_right(reached, place)] for place in middle) / 2


class Counts(Record):
    """Answers and, separately for each coordinate, box values: no sample can be put together from them."""

    answers: Counter[str] = Field(default_factory=Counter)
    coordinates: list[Counter[int]] = []

    def add(self, answer: str, box: Box | None) -> None:
        self.answers[answer] += 1
        if box:
            self.coordinates = self.coordinates or [Counter() for _ in box]
            for counts, value in zip(self.coordinates, box, strict=True):
                counts[round(value * STEPS)] += 1

    def guess(self) -> tuple[str, float, Box | None]:
        answer = min(self.answers, key=lambda answer: (-self.answers[answer], answer), default="")
        box = Box(*(_median(counts) / STEPS for counts in self.coordinates)) if self.coordinates else None
        return answer, self.answers[answer] / max(self.answers.total(), 1), box


class Blind(Record):
    """Each question's commonest training answer and median box. A new question gets those of all questions."""

    format_version: int = FORMAT_VERSION
    questions: dict[str, Counts] = {}
    overall: Counts = Field(default_factory=Counts)

    def learn(self, pairs: Iterable[QAPair], frames: Mapping[FrameKey, Frame]) -> None:
        for pair in pairs:
            frame, key = frames[pair.key], question_key(pair.question)
            box = pair.box.scaled(1 / frame.width, 1 / frame.height) if pair.box else None
            if key not in self.questions:
                self.questions[key] = Counts()
            self.questions[key].add(pair.answer, box)
            self.overall.add(pair.answer, box)

    def answer(
        self, ids: Iterable[str], questions: Iterable[str], sizes: Iterable[tuple[int, int]]
    ) -> list[Prediction]:
        """Predictions for questions about frames of these widths and heights."""
        guesses: dict[str | None, tuple[str, float, Box | None]] = {None: self.overall.guess()}
        predictions = []
        for id, question, size in zip(ids, questions, sizes, strict=True):
            key = question_key(question)
            if key in self.questions and key not in guesses:
                guesses[key] = self.questions[key].guess()
            answer, confidence, box = guesses.get(key, guesses[None])
            predictions.append(Prediction(id=id, answer=answer, box=box and box.scaled(*size), confidence=confidence))
        return predictions

    def predict(self, pairs: Sequence[QAPair], frames: Mapping[FrameKey, Frame]) -> list[Prediction]:
        sizes = ((frames[pair.key].width, frames[pair.key].height) for pair in pairs)
        return self.answer((pair.id for pair in pairs), (pair.question for pair in pairs), sizes)
