"""How frames become features."""

import hashlib
import json
import math
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, PositiveInt, model_validator

from vqla_data.errors import VqlaError
from vqla_data.features.layouts import IMAGENET_MEAN, IMAGENET_STD, dense_layout, find_model
from vqla_data.runtime.hub import CONFIG, model_files, read_settings
from vqla_data.schema import Record
from vqla_data.store.dataset import file_sha256

LOCAL = r"local-[0-9a-f]{6}"
BUNDLE = "backbone"
CONFIG_DIGEST = "config.sha256"
"""Beside a bundled configuration from which paths were removed: the digest of the original."""
LARGEST_UNPACKED_BYTES = 300_000


class Recipe(Record):
    """A backbone with its preprocessing and layers. Its JSON holds no paths, so it can be shared."""

    model_config = ConfigDict(frozen=True)

    backbone: str = Field(description="A hub id or, for a model's folder, `local-` and a short digest of its name.")
    local: bool = Field(default=False, description="Whether the backbone comes from a folder.")
    folder: Path | None = Field(default=None, exclude=True, description="That folder. It is never stored.")
    layers: tuple[int, ...] = Field(min_length=1, description="Hidden states (0: embeddings), joined on channels.")
    size: tuple[PositiveInt, PositiveInt] = Field(description="Height and width that the whole frame is resized to.")
    grid: tuple[PositiveInt, PositiveInt] = Field(description="Rows and columns that each layer is pooled to.")
    resample: Literal["bilinear", "bicubic"] = Field(default="bicubic", description="Always with antialiasing.")
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[float, float, float] = IMAGENET_STD
    layer_norm: bool = Field(default=True, description="Give each token of each layer mean 0 and variance 1.")
    compact: bool = Field(
        default=False,
        description="Keep each picture's features once in the workspace, and in 4 bits if they are large. Otherwise a "
        "split's own file holds them in float16. This does not change the recipe's name.",
    )

    @model_validator(mode="before")
    @classmethod
    def _hide_folder_name(cls, fields: Any) -> Any:
        """A folder may be named after a hospital or a patient, and recipes are shared with models."""
        if isinstance(fields, dict) and fields.get("local") and not re.fullmatch(LOCAL, str(fields.get("backbone"))):
            return fields | {
                "backbone": f"local-{hashlib.sha256(str(fields.get('backbone')).encode()).hexdigest()[:6]}"
            }
        return fields

    @property
    def name(self) -> str:
        """The folder under `features/DATASET/`."""
        if self == IMPORTED:
            return self.backbone
        model = re.sub(r"[^a-z0-9]+", "-", self.backbone.rpartition("/")[2].lower())[:40].strip("-") or "model"
        digest = hashlib.sha256(self.model_dump_json(exclude={"compact"}).encode()).hexdigest()[:8]
        return f"{model}-{self.grid[0]}x{self.grid[1]}-{digest}"

    @property
    def argument(self) -> str:
        """What to give `--backbone` for this backbone."""
        names = (name for name, recipe in NAMED.items() if recipe.name == self.name)
        return next(names, str(self.folder or self.backbone))

    def packs(self, shape: Sequence[int]) -> bool:
        """Whether a frame's features of this shape (tokens, channels) are rounded to 4 bits."""
        return self.compact and 2 * shape[0] * shape[1] > LARGEST_UNPACKED_BYTES

    def files(self, download: bool = True) -> list[Path]:
        """The backbone's configuration and weights. Without `download`, none if they are not on this machine."""
        if not download and (self == IMPORTED or (self.local and not self.folder)):
            return []
        if self == IMPORTED:
            raise VqlaError("Imported features have no backbone, so new pictures cannot be given such features.")
        if self.local and not self.folder:
            raise VqlaError("The backbone came from a folder; give that folder as the backbone.")
        return model_files(self.folder or self.backbone, download)

    def revision(self, download: bool = True, sha256: Callable[[Path], str] = file_sha256) -> str | None:
        """A digest of the backbone's files. Without `download`, None if they are not on this machine."""
        if not (files := self.files(download)):
            return None
        original = files[0].with_name(CONFIG_DIGEST)
        config = original.read_text(encoding="utf-8") if original.exists() else sha256(files[0])
        return hashlib.sha256("".join([config, *map(sha256, files[1:])]).encode()).hexdigest()[:16]

    def bundle(self, model_folder: Path) -> None:
        """Copy a backbone that the hub does not have into a model folder, for `unbundled` to find."""
        if not self.local:
            return
        files, copy = self.files(), model_folder / BUNDLE
        copy.mkdir(parents=True, exist_ok=True)
        for file in [*files, *files[0].parent.glob(CONFIG_DIGEST)]:
            shutil.copyfile(file, copy / file.name)
        config = read_settings(files[0])
        if (shared := _without_paths(config)) != config:
            (copy / CONFIG).write_text(json.dumps(shared), encoding="utf-8")
            (copy / CONFIG_DIGEST).write_text(file_sha256(files[0]), encoding="utf-8")

    def unbundled(self, model_folder: Path) -> "Recipe":
        """This recipe, as read from a model folder, with its backbone found again."""
        return self.model_copy(update={"folder": (model_folder / BUNDLE).resolve()}) if self.local else self


def blocks_of(tokens: int) -> int:
    """Into how many blocks, each with its own levels, a frame's tokens are cut when they are packed."""
    return math.gcd(tokens, 8)


def _without_paths(config: Any) -> Any:
    """A model's configuration without the place that it was loaded from, which both libraries may save in it."""
    if not isinstance(config, dict):
        return config
    return {key: _without_paths(value) for key, value in config.items() if key not in ("_name_or_path", "file")}


RESNET18 = Recipe(
    backbone="microsoft/resnet-18", layers=(4,), size=(300, 256), grid=(5, 5), resample="bilinear", layer_norm=False
)
DINOV2_SMALL = Recipe(backbone="facebook/dinov2-small", layers=(6, 8, 10), size=(224, 392), grid=(16, 28), compact=True)
IMPORTED = Recipe(backbone="imported", layers=(0,), size=(1, 1), grid=(1, 1))
NAMED = {"resnet18": RESNET18, "dinov2-small": DINOV2_SMALL, DINOV2_SMALL.backbone: DINOV2_SMALL, "imported": IMPORTED}


def recipe_for(backbone: str | Path) -> Recipe:
    """The recipe of a backbone.

    Args:
        backbone: `resnet18` (the paper's), `dinov2-small`, a hub id, a timm model's name, a model's folder, or
            `FILE:ARCHITECTURE` for a file of weights for one of timm's architectures.
    """
    if isinstance(backbone, str) and backbone.lower() in NAMED:
        return NAMED[backbone.lower()]
    model = find_model(backbone)
    layout, local = dense_layout(model, DINOV2_SMALL.layers), isinstance(model, Path)
    rows, columns = (round(side / layout.stride) for side in DINOV2_SMALL.size)
    return Recipe(
        backbone=Path(model).name if local else str(model),
        local=local,
        folder=Path(model) if local else None,
        layers=layout.layers,
        size=(rows * layout.stride, columns * layout.stride),
        grid=(rows, columns),
        mean=layout.mean,
        std=layout.std,
        compact=True,
    )
