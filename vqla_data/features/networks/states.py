"""From a network's hidden states to feature maps."""

from collections.abc import Sequence

from torch import Tensor

from vqla_data.errors import VqlaError


def check_layers(layers: Sequence[int], states: int) -> None:
    if max(layers) >= states:
        raise VqlaError(f"The backbone has no layer past {states - 1}; choose other layers.")


def patch_map(tokens: Tensor, pixels: Tensor, patch_size: int) -> Tensor:
    """[frames, channels, rows, columns] from [frames, tokens, channels], where class and register tokens come first."""
    rows, columns = (side // patch_size for side in pixels.shape[2:])
    if tokens.shape[1] < rows * columns:
        raise VqlaError("The backbone does not give a token for each patch; choose another backbone.")
    return tokens[:, -rows * columns :].unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
