"""A frame's picture as the page gets it: upright, cropped, and in a format that every browser shows."""

import io

from PIL import Image

from vqla_data.errors import VqlaError
from vqla_data.images import load_image
from vqla_data.schema import Frame
from vqla_data.store.dataset import Dataset

THUMBNAIL = (192, 128)


def picture(dataset: Dataset, frame: Frame, small: bool = False) -> bytes:
    """JPEG bytes, from the pixels that feature extraction gets. None of the file's metadata goes with them."""
    path = dataset.image_path(frame)
    if path is None:
        raise VqlaError(f"This frame's image is missing. {dataset.missing_frames_remedy()}")
    image = Image.fromarray(load_image(path, frame.crop))
    if image.size != (frame.width, frame.height):
        raise VqlaError(f"{path} has changed its size since '{dataset.name}' was built; build it again.")
    if small:
        image.thumbnail(THUMBNAIL, Image.Resampling.BILINEAR)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80 if small else 95, subsampling=0)
    return encoded.getvalue()
