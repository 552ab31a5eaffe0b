"""Which device to compute on, and in which precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from vqla_data.errors import UsageError, VqlaError
from vqla_data.progress import say


def pick_device(wanted: str | torch.device = "auto") -> torch.device:
    """`cpu`, `cuda` or `cuda:N`; `auto` is CUDA where there is a GPU that PyTorch can use."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
        if wanted == "cuda" and (problem := _lacks_kernels(0)):
            _say_once(f"{problem} Computing on the CPU.")
            wanted = "cpu"
    kind, _, index = str(wanted).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise UsageError(f"'{wanted}' is no device: give auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and not (torch.cuda.is_available() and int(index or 0) < torch.cuda.device_count()):
        raise VqlaError(
            f"PyTorch {torch.__version__} finds no CUDA GPU{index and ' number ' + index} here; run on the CPU, or "
            "check the driver with nvidia-smi and install a CUDA build of PyTorch."
        )
    if kind == "cuda" and (problem := _lacks_kernels(int(index or 0))):
        raise VqlaError(problem)
    return torch.device(wanted)


_say_once = cache(say)


def _lacks_kernels(gpu: int) -> str | None:
    """Why this build of PyTorch cannot compute on the GPU, if it cannot.

    Compiled code (`sm_80`) runs on later GPUs of its major version, and PTX (`compute_80`) on all later ones.
    """
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # such as for AMD's GPUs
        return None
    capability = torch.cuda.get_device_capability(gpu)
    for form, major, minor in built:
        if (int(major), int(minor)) <= capability and (form == "compute" or int(major) == capability[0]):
            return None
    return (
        f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(gpu)} (compute capability "
        f"{capability[0]}.{capability[1]}; it has {', '.join(torch.cuda.get_arch_list())}). Install a build for "
        "this GPU from pytorch.org, or run on the CPU."
    )


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """The reduced precision that the hardware computes natively, or None where float32 is the fastest."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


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
