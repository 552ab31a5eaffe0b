"""The two named backbones, run from their hub checkpoints.

Importing any model of `transformers` or `timm` takes longer than all the rest of answering a question, so these two
do without. Tests hold them to the values that `transformers` gives.
"""

from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from vqla_data.features.networks.states import check_layers, patch_map
from vqla_data.runtime.hub import WEIGHTS

Weights = dict[str, Tensor]


def _loaded(module: nn.Module, weights: Weights, name: str) -> nn.Module:
    module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()}, assign=True)
    return module


def _convolution(weights: Weights, name: str, stride: int = 1, relu: bool = False) -> nn.Module:
    outputs, inputs, kernel, _ = weights[f"{name}.convolution.weight"].shape
    parts = OrderedDict[str, nn.Module](
        convolution=nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False, device="meta"),
        normalization=nn.BatchNorm2d(outputs),
        activation=nn.ReLU() if relu else nn.Identity(),
    )
    return _loaded(nn.Sequential(parts), weights, name)


class _ResidualBlock(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        stride = 2 if f"{name}.shortcut.convolution.weight" in weights else 1
        self.shortcut = _convolution(weights, f"{name}.shortcut", stride) if stride > 1 else nn.Identity()
        self.first = _convolution(weights, f"{name}.layer.0", stride, relu=True)
        self.second = _convolution(weights, f"{name}.layer.1")

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x)).add_(self.shortcut(x)).relu_()


class ResNet18(nn.Module):
    """Layer 0 is the stem, and layers 1 to 4 are the stages."""

    def __init__(self, folder: Path, layers: Sequence[int], size: tuple[int, int]) -> None:
        super().__init__()
        check_layers(layers, 5)
        weights, self.layers = load_file(folder / WEIGHTS), layers
        stem = nn.Sequential(_convolution(weights, "resnet.embedder.embedder", 2, relu=True), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList([stem])
        for stage in range(max(layers)):
            names = (f"resnet.encoder.stages.{stage}.layers.{block}" for block in range(2))
            self.stages.append(nn.Sequential(*(_ResidualBlock(weights, name) for name in names)))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        states = [pixels := stage(pixels) for stage in self.stages]
        return [states[layer] for layer in self.layers]


class _TransformerBlock(nn.Module):
    def __init__(self, weights: Weights, name: str, width: int, heads: int) -> None:
        super().__init__()

        def linear(part: str) -> nn.Module:
            outputs, inputs = weights[f"{name}.{part}.weight"].shape
            return _loaded(nn.Linear(inputs, outputs, device="meta"), weights, f"{name}.{part}")

        self.heads = heads
        self.norm1, self.norm2 = (_loaded(nn.LayerNorm(width, 1e-6), weights, f"{name}.norm{n}") for n in (1, 2))
        self.scale1, self.scale2 = (nn.Parameter(weights[f"{name}.layer_scale{n}.lambda1"]) for n in (1, 2))
        self.inputs = nn.ModuleList(linear(f"attention.attention.{part}") for part in ("query", "key", "value"))
        self.output = linear("attention.output.dense")
        self.mlp = nn.Sequential(linear("mlp.fc1"), nn.GELU(), linear("mlp.fc2"))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (part(normed).unflatten(2, (self.heads, -1)).transpose(1, 2) for part in self.inputs)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = self.output(attended) * self.scale1 + tokens
        return self.mlp(self.norm2(tokens)) * self.scale2 + tokens


class Dinov2Small(nn.Module):
    """Layer 0 is the embeddings, and layers 1 to 12 are the transformer blocks."""

    WIDTH, HEADS, DEPTH, PATCH, TRAINED_GRID = 384, 6, 12, 14, (37, 37)

    def __init__(self, folder: Path, layers: Sequence[int], size: tuple[int, int]) -> None:
        super().__init__()
        check_layers(layers, self.DEPTH + 1)
        weights, self.layers = load_file(folder / WEIGHTS), layers
        projection = nn.Conv2d(3, self.WIDTH, self.PATCH, self.PATCH, device="meta")
        self.patches = _loaded(projection, weights, "embeddings.patch_embeddings.projection")
        positions = weights["embeddings.position_embeddings"]
        trained = positions[:, 1:].unflatten(1, self.TRAINED_GRID).permute(0, 3, 1, 2)
        resized = functional.interpolate(trained, [side // self.PATCH for side in size], mode="bicubic")
        self.positions = nn.Parameter(resized.flatten(2).mT)
        self.class_token = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        names = (f"encoder.layer.{block}" for block in range(max(layers)))
        self.blocks = nn.ModuleList(_TransformerBlock(weights, name, self.WIDTH, self.HEADS) for name in names)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        patches = self.patches(pixels).flatten(2).transpose(1, 2) + self.positions
        states = [torch.cat([self.class_token.expand(len(pixels), -1, -1), patches], 1)]
        for block in self.blocks:
            states.append(block(states[-1]))
        return [patch_map(states[layer], pixels, self.PATCH) for layer in self.layers]
