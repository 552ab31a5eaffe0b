"""A frame's picture as the page gets it: upright, cropped, and in a format that every browser shows."""

import io

import numpy as np
from PIL import Image

from vqla_data.errors import VqlaError
from vqla_data.images import load_image
from vqla_data.schema import Frame
from vqla_data.store.dataset import Dataset

THUMBNAIL = (192, 128)


def frame_pixels(dataset: Dataset, frame: Frame) -> np.ndarray:
    """The pixels that feature extraction gets."""
    path = dataset.image_path(frame)
    if path is None:
        raise VqlaError(f"This frame's image is missing. {dataset.missing_frames_remedy()}")
    pixels = load_image(path, frame.crop)
    if pixels.shape[:2] != (frame.height, frame.width):
        raise VqlaError(f"{path} has changed its size since '{dataset.name}' was built; build it again.")
    return pixels


def jpeg(pixels: np.ndarray, small: bool = False) -> bytes:
    """Height × width × RGB bytes as a JPEG, or as a thumbnail. None of a file's metadata goes with it."""
    image = Image.fromarray(pixels)
    if small:
        image.thumbnail(THUMBNAIL, Image.Resampling.BILINEAR)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80 if small else 95, subsampling=0)
    return encoded.getvalue()
