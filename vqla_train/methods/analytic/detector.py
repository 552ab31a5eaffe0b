"""Finding the objects of one kind, tools or organs, from the patches of a frame."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from vqla_data.questions.names import fold
from vqla_train.core.tensors import prefixed, under
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.grids import Grid
from vqla_train.methods.analytic.patches import PatchExpansion
from vqla_train.methods.analytic.ridge import Columns, Gram, Regression, solve
from vqla_train.methods.analytic.targets import BACKGROUND_WEIGHT, Targets, decode_boxes
from vqla_train.methods.analytic.voting import SPREAD_SHARE, Candidates, vote, vote_by_name

RAREST = 50
"""A name gains no more for being rarer than the commonest by more than this."""
OVERLAPPING_RIDGE = 5
"""Anatomy differs more between videos than tools do, and so needs this many times the penalty."""


class Detector:
    """Regressions from a patch to each name's heatmap, and to the box of the object that the patch lies on.

    A patch is a negative example for the other names that its stage labels. Against the rest, background does not
    count, since it may show them, and an object counts by `contrast`, since it may lie on them. So each set of
    labelled names has a sum of its own, of its background and of the remaining weight of its objects. The
    background of a frame that is not completely labelled goes into the sums of the single names that are drawn in it.
    """

    def __init__(
        self, grid: Grid, expansion: PatchExpansion, settings: AnalyticSettings, overlapping: bool = False
    ) -> None:
        """With `overlapping`, as for anatomy, objects may lie in each other, and each name is found on its own."""
        self.overlapping = overlapping
        self.grid, self.expansion, self.settings = grid, expansion, settings
        self.objects = Regression(expansion.width, 4, grid.device, fold)
        self.energy = Columns(fold)
        """The sum of each name's squared heatmap targets."""
        self.backgrounds: dict[frozenset[str], Gram] = {}
        self._weights: Tensor | None = None

    @property
    def names(self) -> list[str]:
        return self.objects.columns.names

    def _background(self, labelled: frozenset[str]) -> Gram:
        if labelled not in self.backgrounds:
            self.backgrounds[labelled] = Gram(self.expansion.width, self.grid.device)
        return self.backgrounds[labelled]

    def add(self, patches: Tensor, targets: Sequence[Targets], labelled: frozenset[str]) -> None:
        """Learn frames (frames × patches × channels) of a stage that labels the names in `labelled`."""
        self._weights = None
        on_objects, negatives = [], defaultdict(list)
        for frame, target in zip(patches, targets, strict=True):
            expanded = self.expansion(frame, torch.cat([target.patches, target.background]))
            on_objects.append(expanded[: len(target.patches)])
            sets = [labelled] if target.negative_for is None else [frozenset([name]) for name in target.negative_for]
            for negative_for in sets:
                negatives[negative_for].append(expanded[len(target.patches) :])
        for negative_for, rows in negatives.items():
            self._background(negative_for).add(torch.cat(rows).mul_(BACKGROUND_WEIGHT**0.5))

        for x, target in zip(on_objects, targets, strict=True):
            weighted = (target.heatmaps * target.weights[:, None]).T.to(x)
            self.objects.columns.add(target.names, weighted @ x)
            self.energy.add(target.names, (weighted * target.heatmaps.T.to(x)).sum(1, keepdim=True))
        x = torch.cat(on_objects)
        roots = torch.cat([target.weights for target in targets]).sqrt()[:, None].to(x)
        boxes = torch.cat([target.boxes for target in targets]).to(x) * roots
        self.objects.add(x.mul_(roots), boxes, (self._background(labelled), 1 - self.settings.contrast))

    def solve(self) -> Tensor:
        """A column of weights for each name's heatmap, then four for the box."""
        if self._weights is None:
            sets, names, alike = sorted(self.backgrounds, key=sorted), self.names, defaultdict(list)
            for column, name in enumerate(names):
                alike[tuple(labelled for labelled in sets if fold(name) in map(fold, labelled))].append(column)
            cross, energy, settings = self.objects.columns.matrix(names), self.energy.matrix(names), self.settings
            heatmap, ridge = torch.empty_like(cross), settings.ridge * (OVERLAPPING_RIDGE if self.overlapping else 1)
            for labelling, columns in alike.items():
                grams = {self.objects.gram: settings.contrast} | {self.backgrounds[one]: 1 for one in labelling}
                heatmap[:, columns] = solve(grams, cross[:, columns], ridge)
            # Least squares gives a rare name a weak heatmap. This scales each name's to 1 on its own training objects.
            heatmap *= energy / (heatmap * cross).sum(0)
            # On other videos it falls further the fewer those objects were.
            heatmap *= (energy.max() / energy).clamp_max(RAREST) ** settings.rarity
            boxes = solve({self.objects.gram: 1}, self.objects.values, ridge * settings.box_ridge)
            self._weights = torch.cat([heatmap, boxes], 1)
        return self._weights

    def maps(self, expanded: Tensor) -> tuple[Tensor, Tensor]:
        """From one frame's expanded patches: heatmaps (patches × names) and corner boxes (names × patches × 4)."""
        outputs = (expanded @ self.solve()).cpu()
        return outputs[:, :-4], decode_boxes(outputs[:, -4:], self.grid.centres).expand(len(self.names), -1, -1)

    def vote(self, heatmaps: Tensor, boxes: Tensor, spread_share: float = SPREAD_SHARE) -> Candidates:
        """The guesses at a frame's objects that its patches' `maps` vote for."""
        if self.overlapping:
            return vote_by_name(self.grid, self.names, heatmaps, boxes, spread_share)
        likeliest = boxes[heatmaps.argmax(1), torch.arange(len(heatmaps))]
        return vote(self.grid, self.names, heatmaps, likeliest, self.settings.likeness, spread_share)

    def find(self, expanded: Tensor) -> Candidates:
        """From all the expanded patches of one frame."""
        return self.vote(*self.maps(expanded))

    def _solved_with(self) -> Tensor:
        """The settings that `solve` reads, and that a later stage may change."""
        values = self.settings.ridge, self.settings.box_ridge, self.settings.rarity
        return torch.tensor(values, dtype=torch.float64, device=self.grid.device)

    def state(self) -> dict[str, Tensor]:
        """The sums, and their solution, which would take `ask` a second to find again."""
        solution = {"weights": self.solve(), "solved_with": self._solved_with()} if self.names else {}
        backgrounds = {json.dumps(sorted(labelled)): gram.packed() for labelled, gram in self.backgrounds.items()}
        return (
            prefixed("objects", self.objects.state())
            | prefixed("energy", self.energy.sums)
            | prefixed("background", backgrounds)
            | solution
        )

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.objects.restore(under("objects", tensors))
        self.energy.sums = under("energy", tensors)
        for labelled, packed in under("background", tensors).items():
            self._background(frozenset(json.loads(labelled))).unpack(packed)
        if "weights" in tensors and torch.equal(tensors["solved_with"], self._solved_with()):
            self._weights = tensors["weights"]
