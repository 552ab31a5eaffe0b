"""Image files. A picture is always taken upright, with its EXIF orientation applied, as browsers show it."""

import os
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import ExifTags, Image, UnidentifiedImageError

from vqla_data import limits
from vqla_data.errors import VqlaError
from vqla_data.schema import Box

if TYPE_CHECKING:
    import numpy as np

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    return _size(path, path)


def _size(path: Path, content: Path | BytesIO) -> tuple[int, int]:
    try:
        with Image.open(content) as image:
            width, height = image.size
            # Without the test, Pillow would decode a whole PNG to look for EXIF data.
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    except UnidentifiedImageError as error:
        raise VqlaError(f"{path} cannot be read as an image (it is empty, or not in an image format).") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise VqlaError(f"{path} cannot be read as an image ({error}).") from error
    if width * height > limits.IMAGE_PIXELS:
        raise VqlaError(f"{path} has {width}×{height} pixels; the limit is {limits.IMAGE_PIXELS:,}.")
    return (height, width) if turned else (width, height)


def save_image(path: Path, pixels: "np.ndarray") -> None:
    """Write RGB bytes in the format that the suffix names."""
    import cv2

    # On surgical frames, this PNG filter is faster than OpenCV's default and gives smaller files.
    options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP] if path.suffix == ".png" else []
    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1].tobytes())


def encode_jpeg(pixels: "np.ndarray") -> bytes:
    """RGB bytes as a JPEG file of quality 95."""
    import cv2

    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def load_image(path: Path, crop: Box | None = None) -> "np.ndarray":
    """The picture as height × width × RGB bytes."""
    import cv2
    import numpy as np

    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limits.IMAGE_FILE_BYTES:
                raise VqlaError(f"{path} is larger than the limit of {limits.IMAGE_FILE_BYTES:,} bytes.")
            content = file.read()
    except OSError as error:
        raise VqlaError(f"{path} cannot be read ({error.strerror}).") from error
    width, height = _size(path, BytesIO(content))
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.shape[:2] != (height, width):
        raise VqlaError(f"{path} is truncated or corrupt: it does not decode.")
    return pixels if crop is None else pixels[int(crop.y1) : int(crop.y2), int(crop.x1) : int(crop.x2)]
