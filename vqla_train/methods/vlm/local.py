"""A model that `transformers` runs in this process."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from vqla_data.errors import VqlaError
from vqla_data.runtime.devices import autocast_dtype
from vqla_data.runtime.hub import model_files


class LocalModel:
    """A hub id or a folder. It is loaded for the first reply that is not cached, and runs no code of its own."""

    def __init__(self, name: str, max_tokens: int, tiles: bool, device: str) -> None:
        folder = Path(name).expanduser()
        self.model: str | Path = folder if folder.is_dir() else name
        self.max_tokens, self.tiles, self.device = max_tokens, tiles, torch.device(device)

    def identity(self) -> str:
        """All that decides a reply, beside the picture and the prompt. A folder that is trained again changes it."""
        files = [(str(file.resolve()), file.stat().st_mtime_ns) for file in model_files(self.model)]
        return repr((files, self.max_tokens, self.tiles))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        dtype = autocast_dtype(self.device) or torch.float32
        try:
            processor = AutoProcessor.from_pretrained(self.model, trust_remote_code=False)
            network = AutoModelForImageTextToText.from_pretrained(
                self.model, dtype=dtype, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise VqlaError(
                f"transformers cannot load '{self.model}' as a vision-language model ({reason}). Serve it with vLLM "
                "or the like, and give --set endpoint=URL."
            ) from error
        if not self.tiles and hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False
        return processor, network.to(self.device).eval()

    def reply(self, pixels: np.ndarray, prompt: str) -> str:
        """The greedy reply about a picture of height × width × RGB bytes. Its special tokens stay: they mark boxes."""
        (processor, network), image = self._loaded, Image.fromarray(pixels)
        if processor.chat_template:
            turn = {"role": "user", "content": [{"type": "image", "image": image}, {"type": "text", "text": prompt}]}
            inputs = processor.apply_chat_template(
                [turn], add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
            )
        else:  # PaliGemma and Florence-2 are no chat models
            inputs = processor(images=image, text=prompt, return_tensors="pt")
        with torch.inference_mode():
            inputs = inputs.to(self.device, network.dtype)
            (tokens,) = network.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False)
        return processor.decode(tokens[0 if network.config.is_encoder_decoder else inputs["input_ids"].shape[1] :])
