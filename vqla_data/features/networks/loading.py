"""Which code runs a recipe's backbone."""

import torch
from safetensors import SafetensorError
from torch import nn

from vqla_data.errors import VqlaError
from vqla_data.features.networks import winograd
from vqla_data.features.networks.from_timm import TimmNetwork
from vqla_data.features.networks.from_transformers import TransformersNetwork
from vqla_data.features.networks.named import Dinov2Small, ResNet18
from vqla_data.features.recipe import DINOV2_SMALL, RESNET18, Recipe
from vqla_data.runtime.hub import is_timm

NAMED = {RESNET18.backbone: ResNet18, DINOV2_SMALL.backbone: Dinov2Small}


def load_network(recipe: Recipe, float32_cpu: bool) -> nn.Module:
    """The frozen network. `float32_cpu` allows convolutions that are only faster there."""
    folder = recipe.files()[0].parent
    kind = NAMED.get(recipe.backbone) or (TimmNetwork if is_timm(folder) else TransformersNetwork)
    try:
        # Loading may draw random numbers, and a seeded run must not depend on whether features were cached.
        with torch.random.fork_rng(devices=[]):
            network = kind(folder, recipe.layers, recipe.size).eval().requires_grad_(False)
            _fuse_batch_norms(network, float32_cpu)
    except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        raise VqlaError(f"The backbone in {folder} does not load ({reason}); download or copy it again.") from error
    return network


def _fuse_batch_norms(network: nn.Module, float32_cpu: bool) -> None:
    """Where a block pairs a `convolution` with a `normalization`, merge the two into one fast convolution."""
    for block in list(network.modules()):
        convolution, norm = getattr(block, "convolution", None), getattr(block, "normalization", None)
        if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
            folded = nn.utils.fuse_conv_bn_eval(convolution, norm)
            block.convolution = winograd.Winograd(folded) if float32_cpu and winograd.suits(folded) else folded
            block.normalization = nn.Identity()
            if type(getattr(block, "activation", None)) is nn.ReLU:
                block.activation = nn.ReLU(inplace=True)
