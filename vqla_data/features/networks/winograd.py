"""3×3 convolutions with a quarter of the multiplications, for CPUs that compute in float32.

This is F(4×4, 3×3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016): 6×6 tiles and the
filters are moved to a basis in which convolving is one product an element. It is exact but for rounding.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_INPUT = [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
          [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]]  # fmt: skip
_FILTER_24THS = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
_OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
CACHED_VALUES = 350_000
"""So many input values are convolved at once, so that their tiles stay in the processor's cache."""


def _both_axes(matrix: list[list[int]]) -> Tensor:
    return torch.kron(*2 * [torch.tensor(matrix, dtype=torch.float32)])


def suits(layer: nn.Conv2d) -> bool:
    """With fewer than 64 channels, changing the basis costs more than it saves."""
    return (
        min(layer.in_channels, layer.out_channels) >= 64
        and (layer.kernel_size, layer.stride, layer.padding, layer.dilation) == ((3, 3), (1, 1), (1, 1), (1, 1))
        and (layer.groups, layer.padding_mode) == (1, "zeros")
    )


class Winograd(nn.Module):
    """Stands in, on the CPU and without gradients, for a convolution that `suits`."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        weight = convolution.weight.detach().permute(2, 3, 1, 0)
        self._filters = (_both_axes(_FILTER_24THS) / 24**2 @ weight.reshape(9, -1)).view(36, *weight.shape[2:])
        self._bias, self._into, self._back = convolution.bias, _both_axes(_INPUT), _both_axes(_OUTPUT)

    def forward(self, pixels: Tensor) -> Tensor:
        count, channels, height, width = pixels.shape
        result = pixels.new_empty(count, height + -height % 4, width + -width % 4, self._filters.shape[2])
        step = max(1, CACHED_VALUES // (channels * height * width))
        for part, into in zip(pixels.permute(0, 2, 3, 1).split(step), result.split(step), strict=True):
            self._convolve(part, into)
        return result[:, :height, :width].permute(0, 3, 1, 2)

    def _convolve(self, pixels: Tensor, into: Tensor) -> None:
        count, height, width, channels = pixels.shape
        padded = functional.pad(pixels, (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4))
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
        rows, columns = tiles.shape[3:5]
        products = (self._into @ tiles.reshape(36, -1)).view(36, -1, channels) @ self._filters
        # Element (1, 1) of a tile goes into each of its outputs once, so the bias is added there.
        if self._bias is not None:
            products[7] += self._bias
        blocks = (self._back @ products.view(36, -1)).view(4, 4, count, rows, columns, -1)
        into.view(count, rows, 4, columns, 4, -1).copy_(blocks.permute(2, 3, 0, 4, 1, 5))
