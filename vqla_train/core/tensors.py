"""Tensor files. They are safetensors, so nothing is unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION
from vqla_data.store.atomic import atomic_file
from vqla_data.store.records import check_version


def save_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any] | None = None) -> None:
    """Write tensors, and notes that are JSON, whole or not at all."""
    metadata = {"notes": json.dumps({**(notes or {}), "format_version": FORMAT_VERSION})}
    # Copied, because safetensors refuses tensors that share memory, such as tied weights.
    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    with atomic_file(path) as partial:
        try:
            save_file(copies, partial, metadata)
        except SafetensorError as error:
            raise VqlaError(f"{path} could not be written ({error}); free some disk space and run again.") from error


def load_tensors(path: Path, device: str = "cpu") -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {}).get("notes", "{}"))
            check_version(notes.pop("format_version", None), path)
            return {name: file.get_tensor(name).to(device, copy=True) for name in file.keys()}, notes  # noqa: SIM118
    except (SafetensorError, FileNotFoundError, ValueError) as error:
        raise VqlaError(
            f"{path} is missing, truncated or damaged ({error}); copy it again or, if it is a checkpoint, delete "
            "its folder and repeat the command that made it."
        ) from error


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}/"): value for name, value in tensors.items() if name.startswith(f"{prefix}/")}
