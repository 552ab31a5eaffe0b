"""Backbones in the format of `transformers`."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from vqla_data.errors import VqlaError
from vqla_data.features.networks.states import check_layers, patch_map


class TransformersNetwork(nn.Module):
    """The image encoder, without the transformer layers after the last one that is used."""

    def __init__(self, folder: Path, layers: Sequence[int], size: tuple[int, int]) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        with _quiet():
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            config = getattr(config, "vision_config", config)
            if not hasattr(config, "depths"):
                config.num_hidden_layers = min(config.num_hidden_layers, max(layers))
            self.model, loaded = AutoModel.from_pretrained(
                folder, config=config, dtype=torch.float32, use_safetensors=True, trust_remote_code=False,
                output_loading_info=True,
            )  # fmt: skip
        if absent := [key for key in loaded["missing_keys"] if "pooler" not in key and "num_batches" not in key]:
            raise VqlaError(f"The backbone in {folder} lacks weights such as {min(absent)}; choose another backbone.")
        self.layers, self.options = layers, {"output_hidden_states": True}
        if "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters:
            self.options["interpolate_pos_encoding"] = True

    def forward(self, pixels: Tensor) -> list[Tensor]:
        output = self.model(pixel_values=pixels, **self.options)
        states = output.get("reshaped_hidden_states") or output["hidden_states"]
        check_layers(self.layers, len(states))
        chosen = (states[layer] for layer in self.layers)
        return [
            patch_map(state, pixels, self.model.config.patch_size) if state.ndim == 3 else state for state in chosen
        ]


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep `transformers` from reporting the weights that are left out on purpose, then restore its settings."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
