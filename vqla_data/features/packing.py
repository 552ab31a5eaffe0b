"""Large features in 4 bits a value.

Within one frame, each channel's range is divided into 16 even levels, and each value is stored as the number of the
nearest level. A frame needs no other frame to be unpacked.
"""

import numpy as np
import torch
from torch import Tensor

TOP_LEVEL = 15


def pack(features: Tensor) -> dict[str, Tensor]:
    """Pack float16 [frames, tokens, channels], on its device.

    Returns:
        `codes`, uint8 [frames, half the tokens, channels], with the first half of the tokens in the low four bits and
        the second half in the high four; and `scales`, float16 [frames, 2, channels]: the lowest level and the step.
    """
    values = features.float()
    lowest, highest = values.amin(1, keepdim=True), values.amax(1, keepdim=True)
    step = ((highest - lowest) / TOP_LEVEL).half().clamp_min(torch.finfo(torch.float16).tiny)
    levels = (values - lowest).div_(step).round_().clamp_(0, TOP_LEVEL).to(torch.uint8)
    half = -(-levels.shape[1] // 2)
    codes, second = levels[:, :half].clone(), levels[:, half:]
    codes[:, : second.shape[1]] |= second << 4
    return {"codes": codes, "scales": torch.cat([lowest.half(), step], 1)}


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
    for values, packed, (lowest, step) in zip(features, codes, scales.float(), strict=True):
        levels[:half] = packed & TOP_LEVEL
        levels[half:] = packed[: tokens - half] >> 4
        values.copy_(torch.addcmul(lowest, levels, step, out=levels))
    return features
