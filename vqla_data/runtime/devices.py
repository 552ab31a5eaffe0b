"""Which device to compute on, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from vqla_data.errors import UsageError, VqlaError


def pick_device(wanted: str | torch.device = "auto") -> torch.device:
    """`cpu`, `cuda` or `cuda:N`; `auto` is CUDA where there is one."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(wanted).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise UsageError(f"'{wanted}' is no device: give auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and not (torch.cuda.is_available() and int(index or 0) < torch.cuda.device_count()):
        raise VqlaError(
            f"PyTorch {torch.__version__} finds no CUDA GPU{index and ' number ' + index} here; run on the CPU, or "
            "check the driver with nvidia-smi and install a CUDA build of PyTorch."
        )
    return torch.device(wanted)


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """The reduced precision that the hardware computes natively, or None where float32 is the fastest."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def autocast(device: torch.device) -> torch.autocast:
    """A context for that precision. Training in float16 (GPUs before Ampere) also needs a `GradScaler`."""
    dtype = autocast_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


@contextmanager
def out_of_memory(remedy: str) -> Iterator[None]:
    """Turn a full GPU into one sentence that ends with the remedy."""
    try:
        yield
    except RuntimeError as error:
        # A GPU too full to start on raises a plain CUDA error, not OutOfMemoryError.
        if isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error):
            raise VqlaError(f"The GPU ran out of memory; {remedy}.") from error
        raise
