"""A dataset's frames as figures of a page."""

from collections.abc import Iterable

from vqla_data.errors import VqlaError
from vqla_data.images import IMAGE_SUFFIXES, load_image
from vqla_data.pages.boxes import Drawn, draw_boxes
from vqla_data.pages.html import Figure, image_uri
from vqla_data.schema import Frame
from vqla_data.store.dataset import Dataset

WIDTH = 380


def frame_figure(dataset: Dataset, frame: Frame, boxes: Iterable[Drawn], caption: str, detail: str) -> Figure | None:
    """None if the frame has no picture that can be shown."""
    path = dataset.image_path(frame)
    if not path or path.suffix.lower() not in IMAGE_SUFFIXES:
        return None
    try:
        pixels = load_image(path, frame.crop)
    except VqlaError:
        return None
    scale = pixels.shape[1] / frame.width, pixels.shape[0] / frame.height
    image = draw_boxes(pixels, [drawn._replace(box=drawn.box.scaled(*scale)) for drawn in boxes], WIDTH)
    return Figure(image_uri(image), caption, detail)
