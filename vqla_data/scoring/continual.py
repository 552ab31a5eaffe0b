"""Continual-learning summaries of a matrix whose entry [i][j] is the score on task j after learning task i.

Row i needs its first i + 1 entries; later ones are ignored. With one task nothing can be forgotten, which gives None.
"""

from collections.abc import Sequence
from statistics import fmean

Matrix = Sequence[Sequence[float]]


def average_performance(matrix: Matrix) -> float:
    """AP: the unweighted mean of the final scores."""
    return fmean(matrix[-1][: len(matrix)])


def forgetting_by_task(matrix: Matrix) -> list[float]:
    """For each task but the last, its best earlier score less its final one. Not clipped at 0."""
    return [max(row[task] for row in matrix[task:-1]) - matrix[-1][task] for task in range(len(matrix) - 1)]


def backward_transfer_by_task(matrix: Matrix) -> list[float]:
    """For each task but the last, its final score less its score when it had just been learned."""
    return [matrix[-1][task] - matrix[task][task] for task in range(len(matrix) - 1)]


def forgetting(matrix: Matrix) -> float | None:
    return fmean(forgetting_by_task(matrix)) if len(matrix) > 1 else None


def backward_transfer(matrix: Matrix) -> float | None:
    return fmean(backward_transfer_by_task(matrix)) if len(matrix) > 1 else None
