"""The grounder's boxes with the analytic learner's names.

Gradients learn better boxes than a ridge regression does, but forget names, and no distillation on new frames brings
back a tool that they do not show. So names come from the ridge regressions' sums, which forget nothing. The grounder's
trunk is kept as each stage left it, and gives the boxes of the objects that this stage taught it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.func import functional_call

from vqla_data.errors import UsageError
from vqla_data.questions.names import fold
from vqla_data.schema import Prediction
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Queries, Stage
from vqla_train.core.tensors import prefixed, under
from vqla_train.engine.config import RunConfig
from vqla_train.engine.gradient import Method
from vqla_train.engine.learner import StageContext
from vqla_train.engine.table import SampleTable
from vqla_train.guard.parsing import QuestionParser
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.detector import Detector
from vqla_train.methods.analytic.learner import Analytic
from vqla_train.methods.analytic.model import AnalyticModel, DetectorKind
from vqla_train.methods.analytic.view import FrameView
from vqla_train.methods.analytic.voting import Candidates
from vqla_train.models.boxes import to_corners
from vqla_train.models.grounder import Grounder

LEAST_SCORE = 1e-3

TrunkMaps = tuple[dict[tuple[str, str], Tensor], Tensor]
"""What one stage's trunk sees: a heatmap (P) by detector and folded name, and the patches' corners (P × 4)."""


class HybridSettings(AnalyticSettings):
    trunk_share: float = Field(0.3, ge=0, le=1, description="The trunks' share of a name's heatmap.")


class HybridView(FrameView):
    """A frame whose patches vote with the trunks' boxes."""

    def __init__(self, model: AnalyticModel, features: Tensor | np.ndarray, trunks: list[TrunkMaps], share: float):
        super().__init__(model, features)
        self.trunks, self.share = trunks, share

    @cached_property
    def candidates(self) -> dict[DetectorKind, Candidates]:
        expanded = self.model.expansion(self.patches)
        return {kind: self._vote(kind, one, expanded) for kind, one in self.model.detectors.items() if one.names}

    def _vote(self, kind: DetectorKind, detector: Detector, expanded: Tensor) -> Candidates:
        ridge, ridge_boxes = detector.maps(expanded)
        total, teachers = torch.zeros_like(ridge), torch.zeros(len(detector.names))
        boxes, weights = [ridge_boxes], [torch.full((len(ridge),), LEAST_SCORE**4)]  # for names that no trunk knows
        for heatmaps, corners in self.trunks:
            if taught := [at for at, name in enumerate(detector.names) if (kind, fold(name)) in heatmaps]:
                seen = torch.stack([heatmaps[kind, fold(detector.names[at])] for at in taught], 1)
                total[:, taught] += seen
                teachers[taught] += 1
                # A trunk has a say where it sees an object, and the regression says that it is one of its own.
                own = ridge[:, taught].clamp_min(LEAST_SCORE).square().sum(1)
                weights.append(own * (seen.amax(1) + LEAST_SCORE))
                boxes.append(corners)
        heatmap = ridge.lerp(total / teachers.clamp_min(1), self.share * (teachers > 0))
        shares = torch.stack(weights) / sum(weights)
        mixed = (shares[..., None] * torch.stack(boxes)).sum(0)
        return detector.vote(heatmap, mixed)


class _Answerer(Analytic):
    """`analytic`, looking through the trunks."""

    Settings = HybridSettings
    settings: HybridSettings
    look: Callable[[Tensor | np.ndarray], list[TrunkMaps]]

    def view(self, model: AnalyticModel, features: Tensor | np.ndarray) -> FrameView:
        return HybridView(model, features, self.look(features), self.settings.trunk_share)


class Hybrid(Method):
    summary = "The grounder's boxes with analytic's names: our best learner that keeps no samples."
    stores = "P1: sums of products of features, and the trunk's weights after each stage"
    capturable = plain_first_stage = True
    default_preset = "grounder"
    fixed_settings = Analytic.fixed_settings
    Settings = HybridSettings  # type: ignore[assignment]
    model: Grounder

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        if self.model_class is not Grounder or not self.recipe:
            raise UsageError("hybrid needs the grounder on a frozen backbone's features; use --preset grounder.")
        self.answerer = _Answerer(config, device)
        self.answerer.look = self._look

    def learn(self, stage: Stage, context: StageContext) -> None:
        self.answerer.recipe = self.recipe
        self.answerer.learn(stage, context)
        super().learn(stage, context)

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        if self.stages:
            weights = {name: value.clone() for name, value in self.model.trunk.state_dict().items()}
            self.state |= prefixed(f"trunk{len(self.stages) - 1}", weights)
        taught = table.columns["object_labels"][table.columns["object_mask"]]
        self.notes.setdefault("taught", []).append(taught.unique().tolist())

    @torch.no_grad()
    def _look(self, features: Tensor | np.ndarray) -> list[TrunkMaps]:
        """Each stage's trunk on one frame. The latest has no stored copy, and so is the model's own."""
        model, visual, found = self.model.eval(), torch.as_tensor(features, device=self.device)[None], []
        classes = [("organ" if kind == "organ" else "tool", fold(name)) for kind, name in model.objects]
        for stage, taught in enumerate(self.notes["taught"]):
            patches = functional_call(model.trunk, under(f"trunk{stage}", self.state), visual)
            heatmaps, corners = patches.logits[0].sigmoid().cpu(), to_corners(model.boxes(patches.codes[0]))
            found.append(({classes[at]: heatmaps[:, at] for at in taught}, corners.clamp(0, 1).cpu()))
        return found

    def question_parser(self) -> QuestionParser | None:
        return self.answerer.question_parser()

    def predict(self, queries: Queries) -> list[Prediction]:
        return self.answerer.predict(queries)

    def heatmaps(self, queries: Queries) -> None:
        """The grounder's attention decides none of its answers."""

    def detect(
        self, features: Tensor | np.ndarray, sizes: Sequence[tuple[int, int]], min_confidence: float = 0.5
    ) -> list[list[Detection]]:
        return self.answerer.detect(features, sizes, min_confidence)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.answerer.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.answerer.load(folder)
