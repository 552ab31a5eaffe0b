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
from vqla_train.methods.analytic.voting import Candidates, vote

RAREST = 50
"""A name gains no more for being rarer than the commonest by more than this."""


class Detector:
    """Regressions from a patch to each name's heatmap, and to the box of the object that the patch lies on.

    A patch is a negative example for the other names that its stage labels. Against the rest, background does not
    count, since it may show them, and an object counts by `contrast`, since it may lie on them. So each set of
    labelled names has a sum of its own, of its background and of the remaining weight of its objects. The
    background of a frame that is not completely labelled goes into the sums of the single names that are drawn in it.
    """

    def __init__(self, grid: Grid, expansion: PatchExpansion, settings: AnalyticSettings) -> None:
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

        x, background = torch.cat(on_objects), self._background(labelled)
        roots = torch.cat([target.weights for target in targets]).sqrt()[:, None].to(x)
        heatmap = torch.cat([target.heatmap for target in targets])[:, None].to(x) * roots
        names = [name for target in targets for name in target.names]
        boxes = torch.cat([target.boxes for target in targets]).to(x) * roots
        self.objects.add(x.mul_(roots), boxes, (background, 1 - self.settings.contrast))
        self.objects.columns.add(names, x * heatmap)
        self.energy.add(names, heatmap**2)

    def solve(self) -> Tensor:
        """A column of weights for each name's heatmap, then four for the box."""
        if self._weights is None:
            sets, names, alike = sorted(self.backgrounds, key=sorted), self.names, defaultdict(list)
            for column, name in enumerate(names):
                alike[tuple(labelled for labelled in sets if fold(name) in map(fold, labelled))].append(column)
            cross, energy, settings = self.objects.columns.matrix(names), self.energy.matrix(names), self.settings
            heatmap = torch.empty_like(cross)
            for labelling, columns in alike.items():
                grams = {self.objects.gram: settings.contrast} | {self.backgrounds[one]: 1 for one in labelling}
                heatmap[:, columns] = solve(grams, cross[:, columns], settings.ridge)
            # Least squares gives a rare name a weak heatmap. This scales each name's to 1 on its own training objects.
            heatmap *= energy / (heatmap * cross).sum(0)
            # On other videos it falls further the fewer those objects were.
            heatmap *= (energy.max() / energy).clamp_max(RAREST) ** settings.rarity
            boxes = solve({self.objects.gram: 1}, self.objects.values, settings.ridge * settings.box_ridge)
            self._weights = torch.cat([heatmap, boxes], 1)
        return self._weights

    def maps(self, expanded: Tensor) -> tuple[Tensor, Tensor]:
        """From all the expanded patches of one frame: heatmaps (patches × names) and corner boxes (patches × 4)."""
        outputs = (expanded @ self.solve()).cpu()
        return outputs[:, :-4], decode_boxes(outputs[:, -4:], self.grid.centres)

    def find(self, expanded: Tensor) -> Candidates:
        """The guesses at a frame's objects that the patches' `maps` vote for."""
        return vote(self.grid, self.names, *self.maps(expanded), self.settings.likeness)

    def state(self) -> dict[str, Tensor]:
        backgrounds = {json.dumps(sorted(labelled)): gram.packed() for labelled, gram in self.backgrounds.items()}
        return (
            prefixed("objects", self.objects.state())
            | prefixed("energy", self.energy.sums)
            | prefixed("background", backgrounds)
        )

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.objects.restore(under("objects", tensors))
        self.energy.sums = under("energy", tensors)
        for labelled, packed in under("background", tensors).items():
            self._background(frozenset(json.loads(labelled))).unpack(packed)
