"""Fixed random layers. They come from a hash, so every machine makes the same ones and none is stored."""

import hashlib

import numpy as np
import torch
from torch import Tensor

LINEAR_SCALE = 0.5


def _stream(key: str, count: int) -> np.ndarray:
    return np.frombuffer(hashlib.shake_128(key.encode(errors="surrogatepass")).digest(count), np.uint8)


def signs(key: str, count: int) -> Tensor:
    """Values of ±1 that depend only on the key."""
    return torch.from_numpy(np.unpackbits(_stream(key, -(-count // 8)), count=count).astype(np.float32) * 2 - 1)


def shuffled(key: str, count: int) -> Tensor:
    """A permutation that depends only on the key."""
    return torch.from_numpy(_stream(key, 4 * count).view("<u4").argsort(kind="stable"))


def projection(key: str, inputs: int, outputs: int, device: str) -> Tensor:
    """A matrix that keeps the mean square of what it multiplies."""
    return (signs(key, inputs * outputs).view(inputs, outputs) / inputs**0.5).to(device)


class Expansion:
    """Random ReLU units beside the input itself, and a constant."""

    def __init__(self, key: str, inputs: int, units: int, device: str) -> None:
        self.weights, self.width = projection(key, inputs, units, device), units + inputs + 1

    def __call__(self, x: Tensor) -> Tensor:
        return torch.cat([(x @ self.weights).relu_(), x * LINEAR_SCALE, x.new_ones(*x.shape[:-1], 1)], -1)
