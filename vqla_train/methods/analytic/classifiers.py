"""One linear classifier for each question: what the hook is doing, what the phase is, and so on."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from vqla_data.questions.names import fold
from vqla_data.questions.types import question_type
from vqla_train.core.tensors import prefixed, under
from vqla_train.methods.analytic.ridge import Regression


class Example(NamedTuple):
    """One row of features with its labels. A question is its type and the name that it asks about, if any."""

    type: str
    subject: str | None
    features: Tensor
    answers: list[str]
    """All that are right."""
    flag: bool = False
    """One more yes-or-no label, which the caller gives its meaning."""


class Scores(NamedTuple):
    """A classifier's output for some rows of features."""

    answers: list[str]
    probabilities: Tensor
    """Rows × answers. They are least-squares estimates, cut to the range from 0 to 1."""
    flags: Tensor

    @classmethod
    def of(cls, answers: list[str], outputs: Tensor) -> "Scores":
        """From a regression's outputs: a column for each answer, then one for the flag."""
        scores, flags = outputs[:, :-1].cpu(), outputs[:, -1].cpu() > 0
        # Scaled before they are cut, so that two scores above 1 keep their order.
        return cls(answers, (scores / scores.amax(1, keepdim=True).clamp_min(1)).clamp_min(0), flags)


def _key(type: str, subject: str | None) -> str:
    """The question, as a name for tensors: without a slash, whatever the names hold."""
    return json.dumps([type, fold(subject or "")]).replace("/", r"\u002f")


class Classifiers:
    """Ridge regressions to one-hot answers. A question only ever gets an answer that it was taught."""

    def __init__(self, ridge: float, device: str) -> None:
        self.ridge, self.device = ridge, device
        self.sums: dict[str, Regression] = {}
        self._weights: dict[str, Tensor] = {}

    def knows(self, type: str, subject: str | None = None) -> bool:
        return _key(type, subject) in self.sums

    def _regression(self, key: str, width: int) -> Regression:
        if key not in self.sums:
            self.sums[key] = Regression(width, 1, self.device, question_type(json.loads(key)[0]).answer_key)
        return self.sums[key]

    def add(self, examples: Iterable[Example]) -> None:
        by_question = defaultdict(list)
        for example in examples:
            by_question[_key(example.type, example.subject)].append(example)
        for key, own in by_question.items():
            x = torch.stack([example.features for example in own])
            sums = self._regression(key, x.shape[1])
            sums.add(x, torch.tensor([[1 if example.flag else -1] for example in own]))
            rows = [row for row, example in enumerate(own) for _ in example.answers]
            sums.columns.add([answer for example in own for answer in example.answers], x[rows])
            self._weights.pop(key, None)

    def predict(self, type: str, subject: str | None, features: Tensor) -> Scores:
        """For a question that it `knows`, from rows of features."""
        key = _key(type, subject)
        if key not in self._weights:
            self._weights[key] = self.sums[key].weights(self.ridge)
        return Scores.of(self.sums[key].columns.names, features @ self._weights[key])

    def state(self) -> dict[str, Tensor]:
        return {name: value for key, sums in self.sums.items() for name, value in prefixed(key, sums.state()).items()}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for key in {name.partition("/")[0] for name in tensors}:
            own = under(key, tensors)
            self._regression(key, len(own["values"])).restore(own)
