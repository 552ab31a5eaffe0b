"""Finding the objects of one kind, tools or organs, from the patches of a frame."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from vqla_train.analytic.expansion import Expansion
from vqla_train.analytic.grids import Grid
from vqla_train.analytic.ridge import Columns, Gram, Regression, solve
from vqla_train.analytic.targets import BACKGROUND_WEIGHT, Targets, decode_boxes
from vqla_train.analytic.voting import Candidates, vote
from vqla_train.engine.tensors import prefixed, under


class Detector:
    """Regressions from a patch to each name's heat, and to the box of the object that the patch lies on.

    A patch on one object is a counter-example for all other names. A background patch is one only for the names that
    its stage labels, since it may show any other; so background is summed apart for each set of labelled names.
    """

    def __init__(self, grid: Grid, expansion: Expansion, ridge: float) -> None:
        self.grid, self.expansion, self.ridge = grid, expansion, ridge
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
        behind = torch.cat([frame[some.background] for frame, some in zip(patches, targets, strict=True)])
        self._background(labelled).add(self.expansion(behind).mul_(BACKGROUND_WEIGHT**0.5))

        x = self.expansion(torch.cat([frame[some.patches] for frame, some in zip(patches, targets, strict=True)]))
        roots = torch.cat([some.weights for some in targets]).sqrt()[:, None].to(x)
        heat = torch.cat([some.heat for some in targets])[:, None].to(x) * roots
        names = [name for some in targets for name in some.names]
        self.objects.add(x.mul_(roots), torch.cat([some.boxes for some in targets]).to(x) * roots)
        self.objects.columns.add(names, x * heat)
        self.energy.add(names, heat**2)

    def solve(self) -> Tensor:
        """A column of weights for each name's heat, then four for the box."""
        if self._weights is None:
            sets, names, alike = sorted(self.backgrounds, key=sorted), self.names, defaultdict(list)
            for column, name in enumerate(names):
                alike[tuple(labelled for labelled in sets if name in labelled)].append(column)
            cross = self.objects.columns.matrix(names)
            heat = torch.empty_like(cross)
            for labelling, columns in alike.items():
                grams = [self.objects.gram, *(self.backgrounds[labelled] for labelled in labelling)]
                heat[:, columns] = solve(grams, cross[:, columns], self.ridge)
            # Least squares gives a rare name weak heat. This scales each name's to 1 on its own training objects.
            heat *= self.energy.matrix(names) / (heat * cross).sum(0)
            self._weights = torch.cat([heat, solve([self.objects.gram], self.objects.values, self.ridge)], 1)
        return self._weights

    def find(self, expanded: Tensor) -> Candidates:
        """From all the expanded patches of one frame."""
        maps = (expanded @ self.solve()).cpu()
        return vote(self.grid, self.names, maps[:, :-4], decode_boxes(maps[:, -4:], self.grid.centres))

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
