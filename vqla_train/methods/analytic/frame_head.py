"""Answers from features pooled over the whole frame: tags, counts, and labels that have no box."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vqla_data.schema import QAPair
from vqla_train.methods.analytic.classifiers import Classifiers, Example
from vqla_train.methods.analytic.expansion import projection
from vqla_train.methods.analytic.grids import Grid

WIDTH = 1024
PEAK_SCALE = 0.5
BIAS = 25.0


class FrameHead(Classifiers):
    """A classifier for each such question, fitted on its pairs."""

    def __init__(self, grid: Grid, key: str, ridge: float) -> None:
        super().__init__(ridge, grid.device)
        self.narrow = projection(f"{key} frame", 2 * grid.channels, WIDTH, grid.device)

    def _describe(self, patches: Tensor) -> Tensor:
        """Mean pooling shows the scene, and max pooling small things anywhere in it."""
        means = patches.mean(1)
        pooled = torch.cat([means, PEAK_SCALE * (patches.amax(1) - means)], 1) @ self.narrow
        return torch.cat([pooled, torch.full_like(pooled[:, :1], BIAS)], 1)

    def learn(self, patches: Tensor, asked: Sequence[tuple[int, QAPair]]) -> None:
        """Learn pairs, each given with its frame's place in `patches`, which is frames × patches × channels."""
        if asked:
            features = self._describe(patches)
            self.add(Example(pair.type, pair.subject, features[place], [pair.answer]) for place, pair in asked)

    def classify(self, type: str, subject: str | None, patches: Tensor) -> dict[str, float]:
        """The probability of each answer, for one frame."""
        answers, probabilities, _ = self.predict(type, subject, self._describe(patches[None]))
        return dict(zip(answers, probabilities[0].tolist(), strict=True))
