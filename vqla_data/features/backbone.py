"""A frozen network that turns pictures into grids of features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vqla_data.errors import VqlaError
from vqla_data.features.networks.loading import load_network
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
        network = load_network(recipe, float32_cpu=self.device.type == "cpu" and autocast_dtype(self.device) is None)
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
                maps = self._network((pixels - self._mean).div_(self._std))
            return torch.cat([self._tokens(state.float()).half() for state in maps], dim=2)

    def _tokens(self, state: Tensor) -> Tensor:
        if state.shape[2:] != self.recipe.grid:
            state = functional.adaptive_avg_pool2d(state, self.recipe.grid)
        tokens = state.flatten(2).transpose(1, 2)
        return functional.layer_norm(tokens, tokens.shape[2:]) if self.recipe.layer_norm else tokens
