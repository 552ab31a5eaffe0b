"""SAM 2 (Ravi et al., 2024) as a tracker of boxes, through the `transformers` implementation."""

import hashlib
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from vqla_data.errors import VqlaError
from vqla_data.runtime import hub
from vqla_data.runtime.devices import pick_device
from vqla_data.schema import Box
from vqla_data.tracking.boxes import BoxStyle, extent
from vqla_data.tracking.interface import DEFAULT_MODEL, Sighting

SIDE = 384  # pixels. The model's own 1024 costs seven times the arithmetic
CACHED_PICTURES = 48  # of 2.4 MB each. A second object, or a restart after a correction, encodes nothing again
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BOX_CORNERS = 2, 3  # the labels with which SAM 2 takes two points for a box


def _load(model: str) -> Sam2VideoModel:
    place = Path(model).expanduser()
    config_file = hub.model_files(place if place.is_dir() else model)[0]
    if hub.read_settings(config_file).get("model_type") != Sam2VideoConfig.model_type:
        raise VqlaError(f"'{model}' is no SAM 2 video model; give one such as {DEFAULT_MODEL} with --tracker.")
    config = Sam2VideoConfig.from_pretrained(config_file.parent)
    config.image_size = config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [SIDE // 16] * 2
    return Sam2VideoModel.from_pretrained(config_file.parent, config=config).eval()


@dataclass
class _Followed:
    session: Sam2VideoInferenceSession
    style: BoxStyle
    pictures: int = 0


class Sam2Tracker:
    """A `Tracker`. `model` is a hub id or a folder."""

    def __init__(self, model: str = DEFAULT_MODEL, device: str = "auto") -> None:
        self._device = pick_device(device)
        self._model = _load(model).to(self._device)
        self._followed: dict[Hashable, _Followed] = {}
        self._encoded: OrderedDict[bytes, list[torch.Tensor]] = OrderedDict()
        self._positions: list[torch.Tensor] = []
        # The model's output leaves out the decoder's own estimate of its mask's IoU.
        self._mask_iou = 0.0
        self._model.mask_decoder.register_forward_hook(self._note_mask_iou)

    def _note_mask_iou(self, decoder: Any, inputs: Any, outputs: tuple[torch.Tensor, ...]) -> None:
        self._mask_iou = float(outputs[1].max())

    def _encode(self, picture: np.ndarray) -> list[torch.Tensor]:
        # Halving first keeps a large picture from aliasing.
        while min(picture.shape[:2]) >= 2 * SIDE:
            picture = cv2.pyrDown(picture)
        small = cv2.resize(picture, (SIDE, SIDE))
        if (key := hashlib.sha256(small.tobytes()).digest()) not in self._encoded:
            pixels = (torch.from_numpy(small) / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)
            output = self._model.get_image_features(pixels.permute(2, 0, 1)[None].to(self._device), return_dict=True)
            self._encoded[key], self._positions = output.fpn_hidden_states, output.fpn_position_encoding
            if len(self._encoded) > CACHED_PICTURES:
                self._encoded.popitem(last=False)
        self._encoded.move_to_end(key)
        return self._encoded[key]

    @torch.inference_mode()
    def _segment(self, followed: _Followed, picture: np.ndarray) -> tuple[Box | None, float]:
        """The extent of the object's mask in its next picture, and how sure the model is of it."""
        session, number = followed.session, followed.pictures
        features = {"vision_feats": self._encode(picture), "vision_pos_embeds": self._positions}
        session.cache.cache_vision_features(number, features)
        # Being given a frame puts the model in streaming mode. It reads the cached features, not these pixels.
        output = self._model(session, frame_idx=number, frame=torch.zeros(3, 1, 1))
        too_old = number - max(self._model.num_maskmem, self._model.config.max_object_pointers_in_encoder)
        session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(too_old, None)
        followed.pictures += 1
        mask = extent(output.pred_masks[0, 0].float().cpu().numpy(), picture.shape[1], picture.shape[0])
        return mask, self._mask_iou * float(output.object_score_logits.sigmoid())

    def start(self, key: Hashable, picture: np.ndarray, box: Box) -> None:
        session = Sam2VideoInferenceSession(
            inference_device=self._device, inference_state_device=self._device, dtype=torch.float32
        )
        corners = torch.tensor(box.scaled(SIDE / picture.shape[1], SIDE / picture.shape[0])).view(1, 1, 2, 2)
        prompt = {"point_coords": corners, "point_labels": torch.tensor([[BOX_CORNERS]], dtype=torch.int32)}
        session.add_point_inputs(session.obj_id_to_idx(0), 0, prompt)
        session.obj_with_new_inputs = [0]
        followed = self._followed[key] = _Followed(session, BoxStyle(box, box))
        followed.style = BoxStyle(box, self._segment(followed, picture)[0] or box)

    def step(self, key: Hashable, picture: np.ndarray) -> Sighting | None:
        followed = self._followed[key]
        mask, sure = self._segment(followed, picture)
        box = mask and Box(*map(round, followed.style.box_for(mask))).clipped(picture.shape[1], picture.shape[0])
        return Sighting(box, sure * followed.style.likeness(box)) if box and box.area else None

    def end(self, key: Hashable) -> None:
        self._followed.pop(key, None)
