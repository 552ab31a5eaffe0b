"""Large features in 4 bits a value.

A frame's tokens are cut into equal blocks, two rows of patches each for `dinov2-small`. Within a block, each channel's
range is divided into 16 even levels, and each value is stored as the number of the nearest level.
"""

import numpy as np
import torch
from torch import Tensor

from vqla_data.features.recipe import blocks_of

TOP_LEVEL = 15


def pack(features: Tensor) -> dict[str, Tensor]:
    """Pack float16 [frames, tokens, channels], on its device.

    Returns:
        `codes`, uint8 [frames, half the tokens, channels], with the first half of the tokens in the low four bits and
        the second half in the high four; and `scales`, float16 [frames, 2 × blocks, channels]: each block's lowest
        level, then its step.
    """
    values = features.float().unflatten(1, (blocks_of(features.shape[1]), -1))
    lowest, highest = values.amin(2, keepdim=True), values.amax(2, keepdim=True)
    step = ((highest - lowest) / TOP_LEVEL).half().clamp_min(torch.finfo(torch.float16).tiny)
    levels = (values - lowest).div_(step).round_().clamp_(0, TOP_LEVEL).to(torch.uint8).flatten(1, 2)
    half = -(-levels.shape[1] // 2)
    codes, second = levels[:, :half].clone(), levels[:, half:]
    codes[:, : second.shape[1]] |= second << 4
    return {"codes": codes, "scales": torch.cat([lowest.half(), step], 2).flatten(1, 2)}


def as_stored(features: Tensor, packed: bool) -> dict[str, np.ndarray]:
    """The arrays that a file holds for float16 [frames, tokens, channels]."""
    arrays = pack(features) if packed else {"features": features}
    return {name: values.cpu().numpy() for name, values in arrays.items()}


def unpack(codes: Tensor, scales: Tensor, tokens: int) -> Tensor:
    """Float16 [frames, tokens, channels] from what `pack` gave."""
    frames, half, channels = codes.shape
    features = torch.empty(frames, tokens, channels, dtype=torch.float16, device=codes.device)
    # Bytes become float32 six times faster than float16, and one frame of that stays in the processor's cache.
    levels = torch.empty(tokens, channels, dtype=torch.float32, device=codes.device)
    blocks = levels.view(scales.shape[1] // 2, -1, channels)
    for values, packed, scale in zip(features, codes, scales.float()[:, :, None], strict=True):
        levels[:half] = packed & TOP_LEVEL
        levels[half:] = packed[: tokens - half] >> 4
        torch.addcmul(scale[0::2], blocks, scale[1::2], out=blocks)
        values.copy_(levels)
    return features
