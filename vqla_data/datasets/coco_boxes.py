"""The COCO files of Endoscapes and PSI-AVA: boxes, and the fields that those two add."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from vqla_data.formats.entries import Entry
from vqla_data.formats.reading import box_of
from vqla_data.schema import Box
from vqla_data.source import UNREADABLE, BadRecord
from vqla_data.source.source import Size


class Category(Entry):
    id: int
    name: str


class CocoImage(Entry):
    id: int
    file_name: str
    width: int
    height: int
    ds: list[float] | None = None
    is_det_keyframe: bool | None = None
    is_ds_keyframe: bool | None = None

    @property
    def size(self) -> Size:
        return self.width, self.height


class CocoBox(Entry):
    image_id: int
    category_id: int
    bbox: Annotated[list[float], Field(min_length=4, max_length=4)]
    actions: list[int] = []
    phase: int | None = None
    step: int | None = None

    @property
    def box(self) -> Box:
        x, y, width, height = self.bbox
        return box_of(x, y, x + width, y + height)


class CocoFile(Entry):
    images: list[CocoImage]
    annotations: list[CocoBox] = []
    categories: list[Category] = []
    action_categories: list[Category] = []
    phase_categories: list[Category] = []
    step_categories: list[Category] = []

    def by_image(self) -> dict[int, list[CocoBox]]:
        """The boxes of each image that has any."""
        boxes = defaultdict(list)
        for box in self.annotations:
            boxes[box.image_id].append(box)
        if unknown := boxes.keys() - {image.id for image in self.images}:
            raise BadRecord(UNREADABLE, f"a box is on image {min(unknown)}, which the file does not list")
        return dict(boxes)

    def category(self, box: CocoBox) -> str:
        return name_of(box.category_id, self.categories, "category")


def name_of(id: int, categories: list[Category], what: str) -> str:
    for category in categories:
        if category.id == id:
            return category.name
    raise BadRecord(UNREADABLE, f"there is no {what} {id}")
