"""Ridge regression from running sums. Sums commute, so the order of the samples does not matter."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from vqla_train.core.tensors import prefixed, under

BLOCK = 256
LEAST_RIDGE = 1e-3
"""As a share of XᵀX's mean diagonal. It outweighs float32 rounding however many samples were added."""


class Gram:
    """XᵀX. It is symmetric, so only its upper triangle is computed and saved."""

    def __init__(self, width: int, device: str) -> None:
        self.upper = torch.zeros(width, width, device=device)

    def add(self, x: Tensor, *others: tuple["Gram", float]) -> None:
        """Add samples, also to the other matrices, each with its weight."""
        for start in range(0, x.shape[1], BLOCK):
            strip = x[:, start : start + BLOCK].T @ x[:, start:]
            for gram, weight in ((self, 1.0), *others):
                gram.upper[start : start + BLOCK, start:].add_(strip, alpha=weight)

    def _triangle(self) -> Tensor:
        return torch.ones_like(self.upper, dtype=torch.bool).triu_()

    def packed(self) -> Tensor:
        return self.upper.masked_select(self._triangle())

    def unpack(self, packed: Tensor) -> None:
        self.upper.masked_scatter_(self._triangle(), packed)


def solve(grams: Mapping[Gram, float], cross: Tensor, ridge: float) -> Tensor:
    """(XᵀX + ridge · I)⁻¹ XᵀY, where X joins the samples of all the Gram matrices, with these weights."""
    total = cross.new_zeros(len(cross), len(cross), dtype=torch.float64)
    for gram, weight in grams.items():
        total.add_(gram.upper, alpha=weight)
    total.diagonal().add_(max(ridge, LEAST_RIDGE * total.diagonal().mean().item()))
    # The factorisation reads only the lower triangle, which the transpose puts ours in.
    return torch.cholesky_solve(cross.double(), torch.linalg.cholesky(total.T)).float()


def likeliest(scores: Tensor) -> tuple[int, float]:
    """The best of the scores of a regression to 0/1 targets, which estimate probabilities, and its probability."""
    best = int(scores.argmax())
    return best, min(max(scores[best].item(), 0.0), 1.0)


class Columns:
    """XᵀY for targets with names, which come as they are met."""

    def __init__(self, key: Callable[[str], str] = str) -> None:
        """Names with the same `key` share a column, which keeps the first spelling."""
        self.key = key
        self.sums: dict[str, Tensor] = {}

    @property
    def names(self) -> list[str]:
        """Sorted, so that nothing shows which was met first."""
        return sorted(self.sums)

    def matrix(self, names: Sequence[str]) -> Tensor:
        return torch.stack([self.sums[name] for name in names], 1)

    def add(self, names: Sequence[str], products: Tensor) -> None:
        """Add each row of `products`, a sample's x · y, to the column of its name."""
        rows, spellings = defaultdict(list), {self.key(name): name for name in self.sums}
        for row, name in enumerate(names):
            rows[name if name in self.sums else spellings.setdefault(self.key(name), name)].append(row)
        for name, chosen in rows.items():
            self.sums[name] = products[chosen].sum(0) + self.sums.get(name, 0)


class Regression:
    """The sums of one ridge regression to named targets, and to a fixed number of other values."""

    def __init__(self, width: int, values: int, device: str, key: Callable[[str], str] = str) -> None:
        self.gram, self.columns = Gram(width, device), Columns(key)
        self.values = torch.zeros(width, values, device=device)

    @property
    def empty(self) -> bool:
        return not self.gram.upper.diagonal().any()

    def add(self, x: Tensor, values: Tensor, *others: tuple[Gram, float]) -> None:
        """Add samples with their values; their named targets go to `columns`."""
        self.gram.add(x, *others)
        self.values.addmm_(x.T, values.to(x))

    def weights(self, ridge: float) -> Tensor:
        """A column for each name, then one for each value."""
        columns = [self.columns.sums[name] for name in self.columns.names]
        return solve({self.gram: 1}, torch.column_stack([*columns, self.values]), ridge)

    def state(self) -> dict[str, Tensor]:
        if self.empty:
            return {}
        return {"gram": self.gram.packed(), "values": self.values, **prefixed("columns", self.columns.sums)}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        if tensors:
            self.gram.unpack(tensors["gram"])
            self.values, self.columns.sums = tensors["values"], under("columns", tensors)
