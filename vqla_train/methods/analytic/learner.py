"""Ridge regressions on a frozen backbone's patches. Only their sums are carried, so nothing is forgotten."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from vqla_data.errors import UsageError, VqlaError
from vqla_data.features.recipe import Recipe, recipe_for
from vqla_data.schema import Prediction
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Queries, Stage
from vqla_train.core.tensors import load_tensors, save_tensors
from vqla_train.engine.learner import Learner, StageContext
from vqla_train.guard.lexicon import Lexicon
from vqla_train.guard.parsing import QuestionParser
from vqla_train.methods.analytic.answering import answer_all
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.grids import Grid
from vqla_train.methods.analytic.model import AnalyticModel, Subjects
from vqla_train.methods.analytic.view import FrameView

SUMS = "sums.safetensors"


class Analytic(Learner):
    summary = "Ridge regressions that find tools in frozen features: equal to joint training, in any order."
    stores = "P1: sums of products of features"
    fixed_settings = ("products", "units", "contrast")
    Settings = AnalyticSettings  # type: ignore[assignment]
    settings: AnalyticSettings  # type: ignore[assignment]

    model: AnalyticModel | None = None

    def choose_recipe(self) -> Recipe:
        if self.config.backbone == "none":
            raise UsageError("analytic answers from the image, so it needs a backbone; blind needs none.")
        return recipe_for(self.config.backbone or "dinov2-small")

    def learn(self, stage: Stage, context: StageContext) -> None:
        assert self.recipe
        features = stage.train.features(self.recipe)
        shape = (*features.grid, features.shape[1])
        self.model = self.model or AnalyticModel(Grid(*shape, self.device), self.settings, self.config.seed)
        if shape != self.model.grid.shape:
            raise VqlaError(
                f"The features of '{stage.name}' have {shape} rows, columns and channels, but the run learned with "
                f"{self.model.grid.shape}; give all stages features of one kind."
            )
        self.model.learn(stage.train, features)

    def question_parser(self) -> QuestionParser | None:
        return self.model.question_parser() if self.model else None

    def view(self, model: AnalyticModel, features: Tensor | np.ndarray) -> FrameView:
        """What is seen in one frame's features. `predict` and `detect` both look through it."""
        return FrameView(model, features)

    def predict(self, queries: Queries) -> list[Prediction]:
        assert self.model, "nothing was learned"
        return answer_all(self.model, queries, self.view)

    def detect(
        self, features: Tensor | np.ndarray, sizes: Sequence[tuple[int, int]], min_confidence: float = 0.5
    ) -> list[list[Detection]]:
        """Each frame's objects, best first, from frames × patches × channels and each frame's width and height."""
        assert self.model, "nothing was learned"
        frames = zip(features, sizes, strict=True)
        return [self.view(self.model, frame).detections(*size, min_confidence) for frame, size in frames]

    def save(self, folder: Path) -> None:
        assert self.model, "nothing was learned"
        notes = {
            "grid": self.model.grid.shape,
            "seed": self.model.seed,
            "language": self.model.lexicon.model_dump(),
            "subjects": self.model.subjects.model_dump(),
            "organs_overlap": self.model.detectors["organ"].overlapping,
        }
        save_tensors(folder / SUMS, self.model.state(), notes)

    def load(self, folder: Path) -> None:
        tensors, notes = load_tensors(folder / SUMS, self.device)
        rows, columns, channels = notes["grid"]
        # The sums belong to the first stage's random layers, whatever seed a later stage is given.
        self.model = AnalyticModel(Grid(rows, columns, channels, self.device), self.settings, notes["seed"])
        self.model.lexicon = Lexicon(**notes["language"])
        self.model.subjects = Subjects(**notes.get("subjects", {}))
        self.model.restore(tensors)
        # Format version 1 learned organs as it learned tools.
        organs = self.model.detectors["organ"]
        organs.overlapping = notes.get("organs_overlap", not organs.names)
