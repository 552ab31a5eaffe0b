"""Backbones in the format of `timm`, and files of weights for its architectures."""

import json
import pickle
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import save_model
from torch import Tensor, nn

from vqla_data.errors import VqlaError
from vqla_data.runtime.hub import CONFIG, WEIGHTS, read_settings
from vqla_data.store.atomic import atomic_folder, locked
from vqla_data.store.dataset import file_sha256


def import_timm() -> ModuleType:
    try:
        import timm
    except ImportError as error:
        raise VqlaError('This backbone needs timm; in the project folder, run `pip install ".[timm]"`.') from error
    return timm


def _create(folder: Path, size: tuple[int, int] | None) -> Any:
    """The model without its classifier. One with a fixed input size is rebuilt for `size`, if that is given."""
    fixed = read_settings(folder / CONFIG).get("pretrained_cfg", {}).get("fixed_input_size")
    options = {"img_size": size} if fixed and size else {}
    model = import_timm().create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, **options)
    if not hasattr(model, "forward_intermediates"):
        raise VqlaError(f"timm gives no feature maps of the backbone in {folder}; choose another backbone.")
    return model.eval()


class TimmNetwork(nn.Module):
    """Layers are numbered as in timm's `forward_intermediates`."""

    def __init__(self, folder: Path, layers: Sequence[int], size: tuple[int, int]) -> None:
        super().__init__()
        self.model, self.layers = _create(folder, size), sorted(layers)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.model.forward_intermediates(pixels, self.layers, stop_early=True, intermediates_only=True)


def describe(folder: Path) -> tuple[list[int], dict[str, Any]]:
    """The stride of each layer in pixels, and timm's record of how the model was trained, with `mean` and `std`."""
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            model = _create(folder, None)
            pixels = torch.zeros(1, *model.pretrained_cfg["input_size"])
            maps = model.forward_intermediates(pixels, intermediates_only=True)
    except (OSError, KeyError, TypeError, RuntimeError, AssertionError, SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        raise VqlaError(f"timm cannot run the backbone in {folder} ({reason}); choose another backbone.") from error
    return [round(pixels.shape[-1] / one.shape[-1]) for one in maps], model.pretrained_cfg


def hub_id(name: str) -> str | None:
    """The hub id of a pretrained timm model, such as `resnet50` or `vit_small_patch16_224.dino`, if there is one."""
    timm = import_timm()
    if name not in timm.list_pretrained() and not ("." not in name and timm.is_model_pretrained(name)):
        return None
    return timm.models.get_pretrained_cfg(name).hf_hub_id


def folder_for(weights: Path, architecture: str) -> Path:
    """A model folder, in the hub's cache, made once from a file of weights. The file is read as tensors only."""
    from huggingface_hub import cached_assets_path

    timm = import_timm()
    if not timm.is_model(architecture):
        raise VqlaError(f"timm has no architecture '{architecture}'; `timm.list_models()` lists them.")
    folder = cached_assets_path("vqla", "backbones") / f"{architecture}-{file_sha256(weights)[:16]}"
    with locked(folder):
        if folder.exists():
            return folder
        try:
            with torch.random.fork_rng(devices=[]):
                source = {"file": str(weights), "custom_load": False}
                model = timm.create_model(architecture, pretrained=True, num_classes=0, pretrained_cfg_overlay=source)
        except (KeyError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError, SafetensorError) as error:
            reason = " ".join(str(error).split())[:200]
            raise VqlaError(f"{weights} holds no weights of timm's {architecture} ({reason}); check both.") from error
        trained = {key: model.pretrained_cfg.get(key) for key in ("input_size", "fixed_input_size", "mean", "std")}
        with atomic_folder(folder) as partial:
            config = {"architecture": architecture.partition(".")[0], "pretrained_cfg": trained}
            (partial / CONFIG).write_text(json.dumps(config), encoding="utf-8")
            save_model(model, str(partial / WEIGHTS))
    return folder
