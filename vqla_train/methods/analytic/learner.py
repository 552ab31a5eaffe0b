"""Ridge regressions on a frozen backbone's patches. Only their sums are carried, so nothing is forgotten."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from vqla_data.errors import UsageError, VqlaError
from vqla_data.features.recipe import Recipe, recipe_for
from vqla_data.schema import Prediction
from vqla_train.core.stage import Queries, Stage
from vqla_train.core.tensors import load_tensors, save_tensors
from vqla_train.engine.learner import Learner, StageContext
from vqla_train.guard.lexicon import Lexicon
from vqla_train.guard.parsing import QuestionParser
from vqla_train.methods.analytic.answering import Detection, View, answer_all
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.grids import Grid
from vqla_train.methods.analytic.heads import RidgeHeads

SUMS = "sums.safetensors"


class Analytic(Learner):
    summary = "Ridge regressions that find tools in frozen features: equal to joint training, in any order."
    stores = "P1: sums of products of features"
    fixed_settings = ("products", "units", "contrast")
    Settings = AnalyticSettings  # type: ignore[assignment]
    settings: AnalyticSettings  # type: ignore[assignment]

    heads: RidgeHeads | None = None

    def choose_recipe(self) -> Recipe:
        if self.config.backbone == "none":
            raise UsageError("analytic answers from the image, so it needs a backbone; blind needs none.")
        return recipe_for(self.config.backbone or "dinov2-small")

    def learn(self, stage: Stage, context: StageContext) -> None:
        assert self.recipe
        features = stage.train.features(self.recipe)
        shape = (*features.grid, features.shape[1])
        self.heads = self.heads or RidgeHeads(Grid(*shape, self.device), self.settings, self.config.seed)
        if shape != self.heads.grid.shape:
            raise VqlaError(
                f"The features of '{stage.name}' have {shape} rows, columns and channels, but the run learned with "
                f"{self.heads.grid.shape}; give all stages features of one kind."
            )
        self.heads.learn(stage.train, features)

    def question_parser(self) -> QuestionParser | None:
        return self.heads.question_parser() if self.heads else None

    def predict(self, queries: Queries) -> list[Prediction]:
        assert self.heads, "nothing was learned"
        return answer_all(self.heads, queries)

    def detect(
        self, features: Tensor | np.ndarray, sizes: Sequence[tuple[int, int]], min_confidence: float = 0.5
    ) -> list[list[Detection]]:
        """Each frame's objects, best first, from frames × patches × channels and each frame's width and height."""
        assert self.heads, "nothing was learned"
        frames = zip(self.heads.grid.read(features), sizes, strict=True)
        return [View(self.heads, patches).detections(*size, min_confidence) for patches, size in frames]

    def save(self, folder: Path) -> None:
        assert self.heads, "nothing was learned"
        notes = {"grid": self.heads.grid.shape, "seed": self.heads.seed, "language": self.heads.language.model_dump()}
        save_tensors(folder / SUMS, self.heads.state(), notes)

    def load(self, folder: Path) -> None:
        tensors, notes = load_tensors(folder / SUMS, self.device)
        rows, columns, channels = notes["grid"]
        # The sums belong to the first stage's random layers, whatever seed a later stage is given.
        self.heads = RidgeHeads(Grid(rows, columns, channels, self.device), self.settings, notes["seed"])
        self.heads.language = Lexicon(**notes["language"])
        self.heads.restore(tensors)
