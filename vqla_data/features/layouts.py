"""What `--backbone` names, and how dense features are taken from it."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from vqla_data.errors import UsageError, VqlaError
from vqla_data.runtime.hub import CONFIG, hub_file, is_timm, model_files, optional_file, read_settings

Colour = tuple[float, float, float]

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
STAGED_STRIDE = 16


class Layout(NamedTuple):
    layers: tuple[int, ...]
    stride: int
    """Pixels from one token to the next."""
    mean: Colour
    std: Colour


def find_model(backbone: str | Path) -> str | Path:
    """The hub id or the folder of a backbone."""
    path, (file, _, architecture) = Path(backbone).expanduser(), str(backbone).rpartition(":")
    if path.is_dir():
        return path.resolve()
    if path.is_file():
        raise UsageError(f"Give the folder of {path.name} or, with the name that timm has for it, {path}:ARCHITECTURE.")
    if isinstance(backbone, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", backbone):
        return backbone
    if file and Path(file).expanduser().is_file():
        from vqla_data.features.networks.from_timm import folder_for

        return folder_for(Path(file).expanduser(), architecture)
    if isinstance(backbone, str) and re.fullmatch(r"(timm:)?\w+(\.\w+)?", backbone) and find_spec("timm"):
        from vqla_data.features.networks.from_timm import hub_id

        if found := hub_id(architecture):
            return found
    raise UsageError(
        f"'{backbone}' is no backbone: give resnet18, dinov2-small, a hub id (OWNER/NAME), a timm model's name (with "
        "timm installed), a folder, or WEIGHTS:ARCHITECTURE."
    )


def dense_layout(model: str | Path, of_twelve: Sequence[int]) -> Layout:
    """A staged network's last two stages, or a transformer's layers at the depths that `of_twelve` have among 12."""

    def spread(depth: int) -> tuple[int, ...]:
        return tuple(sorted({-(-layer * depth // 12) for layer in of_twelve}))

    config = hub_file(model, CONFIG)
    if is_timm(config.parent):
        from vqla_data.features.networks.from_timm import describe

        strides, trained = describe(model_files(model)[0].parent)
        colours = _colour(trained["mean"]), _colour(trained["std"])
        if len(set(strides)) == 1:
            return Layout(tuple(layer - 1 for layer in spread(len(strides))), strides[0], *colours)
        return Layout((len(strides) - 2, len(strides) - 1), STAGED_STRIDE, *colours)
    # Read as JSON: a run whose features are stored need not wait seconds for `transformers` to be imported.
    settings = read_settings(config)
    settings = settings.get("vision_config", settings)
    if stages := len(settings.get("depths", [])):
        return Layout(tuple(sorted({max(stages - 1, 1), stages})), STAGED_STRIDE, *_normalisation(model))
    if isinstance(settings.get("patch_size"), int):
        return Layout(spread(settings.get("num_hidden_layers", 12)), settings["patch_size"], *_normalisation(model))
    raise VqlaError(
        f"'{model}' is not a vision transformer or a staged network (such as ResNet, ConvNeXt or Swin) in the format "
        "of `transformers` or `timm`; choose another backbone."
    )


def _normalisation(model: str | Path) -> tuple[Colour, Colour]:
    """The mean and deviation of pixels from 0 to 1. As in `transformers`, a whole processor's file comes first."""
    own = optional_file(model, "preprocessor_config.json")
    whole = optional_file(model, "processor_config.json", download=own is None)
    settings = (read_settings(whole).get("image_processor") if whole else None) or (read_settings(own) if own else {})
    mean, std = settings.get("image_mean", IMAGENET_MEAN), settings.get("image_std", IMAGENET_STD)
    if settings.get("do_normalize") is False:
        mean, std = 0, 1
    white = round(255 * (settings.get("rescale_factor") or 1 / 255), 4) if settings.get("do_rescale", True) else 255
    return _colour(IMAGENET_MEAN if mean is None else mean, white), _colour(std or IMAGENET_STD, white)


def _colour(value: Any, white: float = 1) -> Colour:
    """From one number or three, on a scale on which white is `white`."""
    values = list(value) if isinstance(value, list | tuple) else [value]
    red, green, blue = values * (3 if len(values) == 1 else 1)
    return red / white, green / white, blue / white
