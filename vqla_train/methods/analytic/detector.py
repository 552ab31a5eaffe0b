"""Finding the objects of one kind, tools or organs, from the patches of a frame."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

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
    """Regressions from a patch to each name's heat, and to the box of the object that the patch lies on.

    A patch is a counter-example for the other names that its stage labels. Against the rest, background does not
    count, since it may show them, and an object counts by `contrast`, since it may lie on them. So each set of
    labelled names has a sum of its own, of its background and of the remaining weight of its objects.
    """

    def __init__(self, grid: Grid, expansion: PatchExpansion, settings: AnalyticSettings) -> None:
        self.grid, self.expansion, self.settings = grid, expansion, settings
        self.objects = Regression(expansion.width, 4, grid.device)
        self.energy = Columns()
        """Σ heat² of each name."""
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
        """Learn frames in which every object with a name in `labelled` is labelled."""
        self._weights = None
        expanded = (
            self.expansion(frame, torch.cat([some.patches, some.background])).tensor_split([len(some.patches)])
            for frame, some in zip(patches, targets, strict=True)
        )
        x, behind = map(torch.cat, zip(*expanded, strict=True))
        background = self._background(labelled)
        background.add(behind.mul_(BACKGROUND_WEIGHT**0.5))

        roots = torch.cat([some.weights for some in targets]).sqrt()[:, None].to(x)
        heat = torch.cat([some.heat for some in targets])[:, None].to(x) * roots
        names = [name for some in targets for name in some.names]
        boxes = torch.cat([some.boxes for some in targets]).to(x) * roots
        self.objects.add(x.mul_(roots), boxes, (background, 1 - self.settings.contrast))
        self.objects.columns.add(names, x * heat)
        self.energy.add(names, heat**2)

    def solve(self) -> Tensor:
        """A column of weights for each name's heat, then four for the box."""
        if self._weights is None:
            sets, names, alike = sorted(self.backgrounds, key=sorted), self.names, defaultdict(list)
            for column, name in enumerate(names):
                alike[tuple(labelled for labelled in sets if name in labelled)].append(column)
            cross, energy, settings = self.objects.columns.matrix(names), self.energy.matrix(names), self.settings
            heat = torch.empty_like(cross)
            for labelling, columns in alike.items():
                grams = {self.objects.gram: settings.contrast} | {self.backgrounds[one]: 1 for one in labelling}
                heat[:, columns] = solve(grams, cross[:, columns], settings.ridge)
            # Least squares gives a rare name weak heat. This scales each name's to 1 on its own training objects.
            heat *= energy / (heat * cross).sum(0)
            # On other videos it falls further the fewer those objects were.
            heat *= (energy.max() / energy).clamp_max(RAREST) ** settings.rarity
            boxes = solve({self.objects.gram: 1}, self.objects.values, settings.ridge * settings.box_ridge)
            self._weights = torch.cat([heat, boxes], 1)
        return self._weights

    def find(self, expanded: Tensor) -> Candidates:
        """From all the expanded patches of one frame."""
        maps = (expanded @ self.solve()).cpu()
        boxes = decode_boxes(maps[:, -4:], self.grid.centres)
        return vote(self.grid, self.names, maps[:, :-4], boxes, self.settings.likeness)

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
