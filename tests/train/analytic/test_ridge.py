import numpy as np
import pytest
import torch

from vqla_train.methods.analytic.expansion import shuffled, signs
from vqla_train.methods.analytic.ridge import BLOCK, Regression


def test_sums_saved_midway_solve_as_numpy_does_on_all_samples():
    random, width = np.random.default_rng(0), BLOCK + 37
    x, values, classes = random.normal(size=(300, width)), random.normal(size=(300, 2)), random.integers(3, size=300)
    state = {}
    for part in np.array_split(random.permutation(300), 3):
        sums = Regression(width, 2, "cpu")
        sums.restore(state)
        sums.add(torch.tensor(x[part]).float(), torch.tensor(values[part]))
        sums.columns.add(["abc"[number] for number in classes[part]], torch.tensor(x[part]).float())
        state = sums.state()
    expected = np.linalg.solve(x.T @ x + 50 * np.eye(width), x.T @ np.hstack([np.eye(3)[classes], values]))
    np.testing.assert_allclose(sums.weights(50), expected, atol=1e-5)


def test_a_tiny_ridge_still_solves_when_rounding_outweighs_it():
    x = torch.randn(1, 64, generator=torch.Generator().manual_seed(0)).repeat(5000, 1) * 100
    sums = Regression(64, 1, "cpu")
    sums.add(x, torch.ones(5000, 1))
    assert (x[0] @ sums.weights(1e-9)).item() == pytest.approx(1, abs=1e-3)


def test_random_layers_follow_the_published_hash_so_saved_sums_stay_valid():
    # SHAKE128 of the empty message starts 7f9c2ba4 e88f827d 61604550.
    assert (signs("", 16) > 0).tolist() == [bit == "1" for bit in f"{0x7F9C:016b}"]
    assert shuffled("", 3).tolist() == [2, 1, 0]
