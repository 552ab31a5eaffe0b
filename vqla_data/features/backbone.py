"""A frozen network that turns pictures into grids of features."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from vqla_data.errors import VqlaError
from vqla_data.features import winograd
from vqla_data.features.packing import pack, unpack
from vqla_data.features.recipe import Recipe
from vqla_data.runtime.devices import autocast, autocast_dtype, out_of_memory, pick_device

GPU_REMEDY = "free it of other programs, choose a smaller backbone, or run on the CPU"


class Backbone:
    """The network of a recipe. Give a stored `revision` to refuse weights other than those that it names."""

    def __init__(self, recipe: Recipe, device: str | torch.device = "cpu", revision: str | None = None) -> None:
        self.recipe, self.device = recipe, pick_device(device)
        self.revision = str(recipe.revision())
        folder = recipe.files()[0].parent
        if revision not in (None, self.revision):
            raise VqlaError(
                f"The backbone in {folder} has revision {self.revision}, but {revision} is needed; copy the backbone "
                "from the machine that made the features."
            )
        # Loading may draw random numbers, and a seeded run must not depend on whether features were cached.
        with torch.random.fork_rng(devices=[]):
            network = _load(folder, max(recipe.layers))
        _speed_up(network, float32_cpu=self.device.type == "cpu" and autocast_dtype(self.device) is None)
        self._options = {"output_hidden_states": True}
        if "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
            self._options["interpolate_pos_encoding"] = True
        with out_of_memory(GPU_REMEDY):
            self._network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._mean, self._std = torch.tensor([recipe.mean, recipe.std], device=self.device).view(2, 3, 1, 1) * 255

    def embed(self, pictures: Sequence[np.ndarray]) -> Tensor:
        """Float32 [pictures, tokens, channels] on the device, from RGB bytes; the values that extraction stores."""
        features = self.forward(torch.from_numpy(np.stack([self.resize(picture) for picture in pictures])))
        if self.recipe.packs(features.shape[1:]):
            features = unpack(**pack(features), tokens=features.shape[1])
        return features.float()

    def resize(self, picture: np.ndarray) -> np.ndarray:
        """Height × width × RGB bytes at the recipe's size, as Pillow resizes. Threads may call this at once."""
        batch = np.require(picture, requirements=["C", "W"]).reshape(1, *picture.shape)
        pixels = torch.from_numpy(batch.transpose(0, 3, 1, 2))
        resized = functional.interpolate(pixels, self.recipe.size, mode=self.recipe.resample, antialias=True)
        return resized.numpy()[0].transpose(1, 2, 0)

    @torch.no_grad()
    def forward(self, resized: Tensor) -> Tensor:
        """Float16 [pictures, tokens, channels] from a stack of resized pictures. Tokens run row by row."""
        with out_of_memory(GPU_REMEDY):
            pixels = resized.to(self.device, non_blocking=True).permute(0, 3, 1, 2)
            with autocast(self.device):
                output = self._network(pixel_values=(pixels - self._mean).div_(self._std), **self._options)
            states = output.get("reshaped_hidden_states") or output["hidden_states"]
            if max(self.recipe.layers) >= len(states):
                raise VqlaError(f"'{self.recipe.backbone}' has no layer past {len(states) - 1}; choose other layers.")
            return torch.cat([self._tokens(states[layer].float()).half() for layer in self.recipe.layers], dim=2)

    def _tokens(self, state: Tensor) -> Tensor:
        if state.ndim == 3:
            rows, columns = (side // self._network.config.patch_size for side in self.recipe.size)
            if state.shape[1] < rows * columns:
                raise VqlaError(
                    f"'{self.recipe.backbone}' does not give a token for each patch; choose another backbone."
                )
            # Class and register tokens come first.
            state = state[:, -rows * columns :].unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        if state.shape[2:] != self.recipe.grid:
            state = functional.adaptive_avg_pool2d(state, self.recipe.grid)
        tokens = state.flatten(2).transpose(1, 2)
        return functional.layer_norm(tokens, tokens.shape[2:]) if self.recipe.layer_norm else tokens


def _load(folder: Path, last_layer: int) -> nn.Module:
    """The image encoder, without the transformer layers after the last one that is used."""
    from transformers import AutoConfig, AutoModel
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        config = getattr(config, "vision_config", config)
        if not hasattr(config, "depths"):
            config.num_hidden_layers = min(config.num_hidden_layers, last_layer)
        network, loaded = AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, use_safetensors=True, trust_remote_code=False,
            output_loading_info=True,
        )  # fmt: skip
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        raise VqlaError(f"The backbone in {folder} does not load ({reason}); download or copy it again.") from error
    finally:
        logging.set_verbosity(verbosity)
    if absent := [key for key in loaded["missing_keys"] if "pooler" not in key and "num_batches" not in key]:
        raise VqlaError(f"The backbone in {folder} lacks weights such as {min(absent)}; choose another backbone.")
    return network.eval().requires_grad_(False)


def _speed_up(network: nn.Module, float32_cpu: bool) -> None:
    """Where `transformers` pairs a convolution with a batch norm, merge the two into one fast convolution."""
    for block in list(network.modules()):
        convolution, norm = getattr(block, "convolution", None), getattr(block, "normalization", None)
        if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
            folded = nn.utils.fuse_conv_bn_eval(convolution, norm)
            block.convolution = winograd.Winograd(folded) if float32_cpu and winograd.suits(folded) else folded
            block.normalization = nn.Identity()
            if type(getattr(block, "activation", None)) is nn.ReLU:
                block.activation = nn.ReLU(inplace=True)
