"""A dataset's frames as figures of a page."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from vqla_data.errors import VqlaError
from vqla_data.images import IMAGE_SUFFIXES, load_image
from vqla_data.pages.boxes import Drawn, draw_boxes
from vqla_data.pages.html import Figure, image_uri
from vqla_data.schema import Frame
from vqla_data.store.dataset import Dataset

WIDTH = 380


def _with_heatmap(pixels: np.ndarray, heatmap: np.ndarray) -> np.ndarray:
    """The frame, greener the higher the heatmap is. The usual reds and yellows would be lost on tissue."""
    scaled = (heatmap - heatmap.min()) / max(np.ptp(heatmap), 1e-12)
    spread = Image.fromarray(scaled.astype(np.float32)).resize(pixels.shape[1::-1], Image.Resampling.BILINEAR)
    opacity = 0.55 * np.asarray(spread)[..., None]
    return ((1 - opacity) * pixels + opacity * np.array([0, 255, 60])).astype(np.uint8)


def frame_figure(
    dataset: Dataset, frame: Frame, boxes: Iterable[Drawn], caption: str, detail: str, heatmap: np.ndarray | None = None
) -> Figure | None:
    """None if the frame has no picture that can be shown. `heatmap` is rows × columns, and covers the whole frame."""
    path = dataset.image_path(frame)
    if not path or path.suffix.lower() not in IMAGE_SUFFIXES:
        return None
    try:
        pixels = load_image(path, frame.crop)
    except VqlaError:
        return None
    pixels = pixels if heatmap is None else _with_heatmap(pixels, heatmap)
    scale = pixels.shape[1] / frame.width, pixels.shape[0] / frame.height
    image = draw_boxes(pixels, [drawn._replace(box=drawn.box.scaled(*scale)) for drawn in boxes], WIDTH)
    return Figure(image_uri(image), caption, detail)
