"""A trained detector's boxes with the analytic learner's classes.

A trained network localises better than a ridge regression, but forgets old classes, and no distillation on new frames
brings back a tool that they do not show. So classes come from the ridge regressions' sums, which forget nothing. Boxes
come from the grounder's trunk, of which a copy is kept as each stage left it.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vqla_data.errors import UsageError
from vqla_data.questions.names import fold
from vqla_data.schema import Prediction
from vqla_train.core.batch import Batch
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Queries, Stage
from vqla_train.engine.config import RunConfig
from vqla_train.engine.gradient import Method
from vqla_train.engine.learner import StageContext
from vqla_train.engine.table import SampleTable
from vqla_train.guard.parsing import QuestionParser
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.learner import Analytic
from vqla_train.methods.analytic.model import AnalyticModel, DetectorKind
from vqla_train.methods.analytic.view import FrameView
from vqla_train.methods.analytic.voting import Candidates
from vqla_train.models.boxes import to_corners
from vqla_train.models.grounder import Grounder
from vqla_train.models.trunk import Trunk

LEAST_SCORE = 1e-3

SPREAD_SHARE = 0.25
"""A trunk predicts a box's sides better than a regression does, so the extent of its patches counts for less."""

OTHER_DOMAIN = 2.0
"""A trunk is not used on a frame whose mean feature is so many times as far from its stage's as from another stage's,
in squared distance. Within one procedure that ratio is seldom over 1.7; from robotic to laparoscopic, about 2.6."""

TrunkMaps = dict[tuple[str, str], list[tuple[Tensor, Tensor]]]
"""By detector and folded name, what each network that learned the class sees: a heatmap (P) and corners (P × 4).
The list is empty if the class was learned only in other domains."""


class HybridSettings(AnalyticSettings):
    trunk_share: float = Field(0.3, ge=0, le=1, description="The trunks' share of a name's heatmap.")


class HybridView(FrameView):
    """A frame whose patches vote with the trunks' boxes."""

    def __init__(self, model: AnalyticModel, features: Tensor | np.ndarray, trunks: TrunkMaps, share: float):
        super().__init__(model, features)
        self.trunks, self.share = trunks, share

    def find(self, kind: DetectorKind, expanded: Tensor) -> Candidates:
        detector = self.model.detectors[kind]
        heatmaps, boxes = (maps.clone() for maps in detector.maps(expanded))
        for at, name in enumerate(detector.names):
            if seen := self.trunks.get((kind, fold(name))):
                scores, corners = map(torch.stack, zip(*seen, strict=True))
                heatmaps[:, at].lerp_(scores.mean(0), self.share)
                boxes[at] = (F.normalize(scores + LEAST_SCORE, p=1, dim=0)[..., None] * corners).sum(0)
            elif seen is not None:
                heatmaps[:, at] *= 1 - self.share
        return detector.vote(heatmaps, boxes, SPREAD_SHARE)


class _Answerer(Analytic):
    """`analytic`, looking through the trunks."""

    Settings = HybridSettings
    settings: HybridSettings
    look: Callable[[Tensor | np.ndarray], TrunkMaps]

    def view(self, model: AnalyticModel, features: Tensor | np.ndarray) -> FrameView:
        return HybridView(model, features, self.look(features), self.settings.trunk_share)


class Hybrid(Method):
    summary = "A trained detector's boxes with analytic's classes: our best learner that keeps no samples."
    stores = "P1: sums of products of features, and each stage's mean feature and trunk"
    capturable = True
    unused_settings = ("train.mu", "train.box_scale", "model.object_weight")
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

    def equip(self, stage: int) -> None:
        if stage:
            self.model.extras[f"trunk{stage - 1}"] = deepcopy(self.model.trunk).requires_grad_(False)

    @property
    def trunks(self) -> list[Trunk]:
        """One a stage. The latest is the model's own."""
        return [*(kept for kept in self.model.extras.values() if isinstance(kept, Trunk)), self.model.trunk]

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        for trunk in self.trunks:  # all have one shape, which is how loading makes them
            trunk.resize(len(self.model.objects))
        taught = table.columns["object_labels"][table.columns["object_mask"]]
        self.notes.setdefault("taught", []).append(taught.unique().tolist())
        means = self.collect(table, lambda batch: {"mean": batch["visual"].float().mean((0, 1))[None]})
        self.state[f"mean{len(self.stages)}"] = means["mean"].mean(0)

    def schedule(self, stage: Stage) -> tuple[int, float]:
        """A stage without boxes has nothing to teach the trunk."""
        epochs, rate = super().schedule(stage)
        return epochs if self.notes["taught"][-1] else 0, rate

    def loss(self, batch: Batch) -> Tensor:
        return self.model.trunk.object_loss(self.model.trunk(batch["visual"]), batch)

    @torch.no_grad()
    def _look(self, features: Tensor | np.ndarray) -> TrunkMaps:
        """One frame, through each trunk whose stage is of the frame's domain."""
        visual = torch.as_tensor(features, device=self.device).float()
        classes = [("organ" if kind == "organ" else "tool", fold(name)) for kind, name in self.model.objects]
        taught, mean = self.notes["taught"], visual.mean(0)
        distances = [(self.state[f"mean{stage}"] - mean).square().sum().item() for stage in range(len(taught))]
        nearest: dict[str, float] = {}  # by detector: a stage of anatomy alone must not silence those of tools
        for distance, own in sorted(zip(distances, taught, strict=True), reverse=True):
            nearest |= {classes[at][0]: distance for at in own}
        found: TrunkMaps = {classes[at]: [] for own in taught for at in own}
        for trunk, distance, own in zip(self.trunks, distances, taught, strict=True):
            if used := [at for at in own if distance <= OTHER_DOMAIN * nearest[classes[at][0]]]:
                patches = trunk.eval()(visual[None])
                heatmaps = trunk.by_member(patches.logits[0].T.sigmoid(), 1).cpu()
                corners = trunk.by_member(to_corners(trunk.class_boxes(patches)[0]).clamp(0, 1), 1).cpu()
                for at in used:
                    found[classes[at]] += zip(heatmaps[at], corners[at], strict=True)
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
