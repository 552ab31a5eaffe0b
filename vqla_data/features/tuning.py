"""A backbone whose last layers learn."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from vqla_data.features.backbone import Backbone
from vqla_data.features.networks import winograd
from vqla_data.features.networks.loading import load_network
from vqla_data.features.recipe import Recipe
from vqla_data.runtime.devices import autocast_dtype


class Change(nn.Module):
    """What a pretrained weight has learned. Under Adam, scaling it scales its learning rate."""

    def __init__(self, weight: Tensor, scale: float) -> None:
        super().__init__()
        self.change, self.scale = nn.Parameter(torch.zeros_like(weight, memory_format=torch.contiguous_format)), scale

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.scale * self.change


class TunedBackbone(Backbone):
    """Starts out as the frozen backbone. All that it learns is in `changes`, which its owner trains and saves.

    Args:
        share: The share of its layers with weights that learn, counted from the end in the order in which they run.
        rate: Their learning rate, as a multiple of the optimiser's.
    """

    def __init__(self, recipe: Recipe, device: str, share: float, rate: float) -> None:
        super().__init__(recipe, device)
        # Loaded again, since the convolutions that extraction uses on a CPU have no gradients.
        self._network = load_network(recipe, float32_cpu=False).to(self.device)
        layers = self._layers_in_order()
        tuned = layers[-max(1, round(share * len(layers))) :]
        self.changes = nn.ModuleList()
        for layer in tuned:
            for name, weight in list(layer.named_parameters(recurse=False)):
                self.changes.append(Change(weight, rate))
                parametrize.register_parametrization(layer, name, self.changes[-1])
        if self.device.type == "cpu" and autocast_dtype(self.device) is None:
            for name, layer in list(self._network.named_modules()):
                if type(layer) is nn.Conv2d and layer not in tuned and winograd.suits(layer):
                    self._network.set_submodule(name, winograd.Winograd(layer))

    def _layers_in_order(self) -> list[nn.Module]:
        ran: dict[nn.Module, None] = {}
        leaves = (m for m in self._network.modules() if not any(m.children()) and list(m.parameters()))
        hooks = [leaf.register_forward_hook(lambda layer, *_: ran.setdefault(layer)) for leaf in leaves]
        self.forward(torch.zeros(1, *self.recipe.size, 3, dtype=torch.uint8))
        for hook in hooks:
            hook.remove()
        return list(ran)

    def features(self, pictures: Tensor) -> Tensor:
        """Float32 [pictures, tokens, channels], with gradients, from [pictures, height, width, 3] bytes."""
        maps = self._network((pictures.permute(0, 3, 1, 2) - self._mean) / self._std)
        return torch.cat([self._tokens(state.float()) for state in maps], dim=2)
