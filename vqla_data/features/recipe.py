"""How frames become features."""

import hashlib
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, PositiveInt

from vqla_data.errors import UsageError, VqlaError
from vqla_data.runtime.hub import hub_file, model_files, optional_file, read_settings
from vqla_data.schema import Record
from vqla_data.store.dataset import file_sha256

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BUNDLE = "backbone"
LARGEST_UNPACKED_BYTES = 300_000


class Recipe(Record):
    """A backbone with its preprocessing and layers. Its JSON holds no paths, so it can be shared."""

    model_config = ConfigDict(frozen=True)

    backbone: str = Field(description="A hub id, or the name of the model's folder.")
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
            raise VqlaError(f"The backbone '{self.backbone}' came from a folder; give that folder as the backbone.")
        return model_files(self.folder or self.backbone, download)

    def revision(self, download: bool = True, sha256: Callable[[Path], str] = file_sha256) -> str | None:
        """A digest of the backbone's files. Without `download`, None if they are not on this machine."""
        digests = "".join(map(sha256, self.files(download)))
        return hashlib.sha256(digests.encode()).hexdigest()[:16] if digests else None

    def bundle(self, model_folder: Path) -> None:
        """Copy a backbone that the hub does not have into a model folder, for `unbundled` to find."""
        if self.local:
            (model_folder / BUNDLE).mkdir(parents=True, exist_ok=True)
            for file in self.files():
                shutil.copyfile(file, model_folder / BUNDLE / file.name)

    def unbundled(self, model_folder: Path) -> "Recipe":
        """This recipe, as read from a model folder, with its backbone found again."""
        return self.model_copy(update={"folder": (model_folder / BUNDLE).resolve()}) if self.local else self


RESNET18 = Recipe(
    backbone="microsoft/resnet-18", layers=(4,), size=(300, 256), grid=(5, 5), resample="bilinear", layer_norm=False
)
DINOV2_SMALL = Recipe(backbone="facebook/dinov2-small", layers=(6, 8, 10), size=(224, 392), grid=(16, 28), compact=True)
IMPORTED = Recipe(backbone="imported", layers=(0,), size=(1, 1), grid=(1, 1))
NAMED = {"resnet18": RESNET18, "dinov2-small": DINOV2_SMALL, DINOV2_SMALL.backbone: DINOV2_SMALL, "imported": IMPORTED}


def recipe_for(backbone: str | Path) -> Recipe:
    """The recipe of `resnet18` (the paper's) or `dinov2-small`, or a dense one for a hub id or a model's folder."""
    if isinstance(backbone, str) and backbone.lower() in NAMED:
        return NAMED[backbone.lower()]
    folder = Path(backbone).expanduser()
    if folder.is_dir():
        return _dense(folder.resolve())
    if isinstance(backbone, Path) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", backbone):
        raise UsageError(
            f"'{backbone}' is no backbone: give resnet18, dinov2-small, a hub id (OWNER/NAME) or a folder."
        )
    return _dense(backbone)


def _dense(model: str | Path) -> Recipe:
    """Like `dinov2-small`: about its input size, and layers from the middle to the end."""
    config = read_settings(hub_file(model, "config.json"))
    config = config.get("vision_config", config)
    if stages := len(config.get("depths", [])):
        layers, stride = {max(stages - 1, 1), stages}, 16
    elif isinstance(config.get("patch_size"), int):
        depth = config.get("num_hidden_layers", 12)
        layers = {-(-layer * depth // 12) for layer in DINOV2_SMALL.layers}
        stride = config["patch_size"]
    else:
        raise VqlaError(
            f"'{model}' is not a vision transformer or a staged network (such as ResNet, ConvNeXt or Swin) in the "
            "format of `transformers`; choose another backbone."
        )
    preprocessor = optional_file(model, "preprocessor_config.json")
    preprocessing = read_settings(preprocessor) if preprocessor else {}
    rows, columns = (round(side / stride) for side in DINOV2_SMALL.size)
    return Recipe(
        backbone=model.name if isinstance(model, Path) else model,
        local=isinstance(model, Path),
        folder=model if isinstance(model, Path) else None,
        layers=tuple(sorted(layers)),
        size=(rows * stride, columns * stride),
        grid=(rows, columns),
        mean=preprocessing.get("image_mean") or IMAGENET_MEAN,
        std=preprocessing.get("image_std") or IMAGENET_STD,
        compact=True,
    )
