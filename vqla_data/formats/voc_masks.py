"""The objects that CVAT's Pascal VOC export holds only as masks: its brush masks get no entry in the XML."""

import posixpath
import re
from io import BytesIO

from PIL import Image

from vqla_data.formats import reading
from vqla_data.formats.attributes import to_object
from vqla_data.schema import Box, Frame, SceneObject
from vqla_data.source import UNREADABLE, BadRecord, Source

_NO_OBJECT = (0x000000, 0xE0E0C0)  # the background, and VOC's outline colour
_SAME_OBJECT = 0.5  # the IoU of a box and a mask's box from which they are one object


class VocMasks:
    """`SegmentationObject/` tells the instances apart, and `SegmentationClass/` with `labelmap.txt` names them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names: dict[str, dict[int, str]] = {}
        for file in source.files("labelmap.txt"):
            with source.record(file):
                self._names[posixpath.dirname(file)] = _colours(source.read_text(file))
        self._files = set(source.files(".png")) if self._names else set()

    def add_to(self, objects: list[SceneObject], xml: str, frame: Frame) -> None:
        """Add the masks of the frame that `xml` labels, but for those that its boxes already stand for."""
        if not self._files:
            return
        root, found, name = f"/{xml}".rpartition("/Annotations/")
        root, name = root.lstrip("/"), posixpath.splitext(name)[0]
        files = [posixpath.join(root, f"Segmentation{part}", f"{name}.png") for part in ("Object", "Class")]
        if not (found and root in self._names and self._files.issuperset(files)):
            return
        drawn = [item for item in objects if item.box]
        for label, box in self._instances(files, self._names[root], frame):
            if not any(item.name == label and item.box and _covers(item.box, box) for item in drawn):
                objects.append(to_object(label, box))

    def _instances(self, files: list[str], names: dict[int, str], frame: Frame) -> list[tuple[str, Box]]:
        import numpy as np

        def colours(file: str) -> np.ndarray:
            try:
                with Image.open(BytesIO(self._source.read_bytes(file))) as image:
                    if image.size != (frame.width, frame.height):
                        raise BadRecord(UNREADABLE, f"the mask {file} is not the size of its picture")
                    return np.asarray(image.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1])
            except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
                raise BadRecord(UNREADABLE, f"the mask {file} cannot be read ({error})") from error

        instances, classes = map(colours, files)
        found = np.setdiff1d(instances, _NO_OBJECT)
        if len(found) > 255:
            raise BadRecord(UNREADABLE, f"the mask {files[0]} has {len(found):,} colours; was it resized or blurred?")
        objects = []
        for instance in found:
            ys, xs = np.nonzero(instances == instance)
            values, counts = np.unique(classes[ys, xs], return_counts=True)
            if (colour := int(values[counts.argmax()])) not in names:
                raise BadRecord(UNREADABLE, f"labelmap.txt has no label for the colour #{colour:06x} in {files[1]}")
            objects.append(
                (names[colour], reading.box_of(*map(float, (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1))))
            )
        return objects


def _covers(box: Box, mask: Box) -> bool:
    return box.iou(mask) >= _SAME_OBJECT or box.intersection(mask).area >= 0.95 * mask.area


def _colours(text: str) -> dict[int, str]:
    """Lines are `label:red,green,blue:parts:actions`. A label without a colour has that of its place in the list."""
    names = {}
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    for place, (name, colour, *_) in enumerate(f"{line}:".split(":") for line in lines):
        if given := re.fullmatch(r"\s*(\d{1,3}),\s*(\d{1,3}),\s*(\d{1,3})\s*", colour):
            red, green, blue = map(int, given.groups())
        else:  # VOC's palette deals the place's bits out to the channels in turn, from their highest bit down
            red, green, blue = (sum((place >> 3 * bit + c & 1) << 7 - bit for bit in range(8)) for c in range(3))
        names[red << 16 | green << 8 | blue] = name.strip()
    return names
