"""Where the EndoVis releases keep their masks: a folder for each tool, or one mask of type numbers for each frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from vqla_data.datasets.layouts import pass_over
from vqla_data.formats.mask_regions import COLOUR, MaskClass, MaskObjects, decode, extent, in_threads, objects_in
from vqla_data.schema import Scene, SceneObject
from vqla_data.source import BadRecord, Source
from vqla_data.source.faults import IMAGE_SIZE
from vqla_data.source.naming import folder_split
from vqla_data.source.source import Crops

_TOOL_MASK = re.compile(r"(?:^|/)ground[_ ]?truth/(?!\w*segmentation/|colou?r/)([^/]+)/(?=[^/]+$)", re.IGNORECASE)
_TYPE_MASK = re.compile(
    r"(?:^|/)(?:ground[_ ]?truth/typesegmentation|(?:instruments?_|type_)?masks|annotations)/(?=[^/]+$)", re.IGNORECASE
)
_OTHER_MASK = re.compile(r"(?:^|/)(?:ground[_ ]?truth|\w*masks|labels)/", re.IGNORECASE)
_NOT_THE_CLASS = {"left", "right", "labels", "label", ""}
TERNAUSNET_FACTOR = 32  # its preparation script multiplies the type numbers by this


class Mask(NamedTuple):
    file: str
    tool: str | None
    """None for a mask of type numbers."""


def tool_masks(source: Source) -> dict[str, list[Mask]]:
    """The masks of single tools, by the name of their frame. Only the folder's name gives the class."""
    frames = defaultdict(list)
    for file in source.files(".png"):
        if match := _TOOL_MASK.search(file):
            words = (word for word in re.split(r"[\s_-]+", match[1]) if word.lower() not in _NOT_THE_CLASS)
            frames[_TOOL_MASK.sub("/", file).lstrip("/")].append(Mask(file, "_".join(words)))
    return frames


def _frames(source: Source) -> dict[str, list[Mask]]:
    frames = tool_masks(source)
    for file in source.files(".png"):
        # The source may itself be the folder of masks.
        if _TYPE_MASK.search(f"{source.root.name}/{file}"):
            name = _TYPE_MASK.sub("/", file).lstrip("/")
            if name in frames:
                pass_over(source, [file], "other masks of the frame")
            else:
                frames[name] = [Mask(file, None)]
        elif _OTHER_MASK.search(file) and not _TOOL_MASK.search(file):
            source.skip(file, "mask that does not give tool types")
    return frames


def _find(source: Source, mask: Mask, classes: dict[int, MaskClass], crops: Crops) -> MaskObjects:
    values = decode(source.read_bytes(mask.file))
    if crop := crops.get((values.shape[1], values.shape[0])):
        values = values[int(crop.y1) : int(crop.y2), int(crop.x1) : int(crop.x2)].copy()
    if mask.tool is None:
        return objects_in(values, classes)
    box = extent(((values != 0) & (values != COLOUR)).view(np.uint8))  # whatever is not black is the tool
    return MaskObjects((values.shape[1], values.shape[0]), [SceneObject(name=mask.tool, box=box)] if box else [], [])


def read_masks(source: Source, types: dict[int, str], crops: Crops | None = None) -> Iterator[Scene]:
    """One scene a frame. A frame with a mask that cannot be read is left out whole: it would lack a tool."""
    classes = {value * by: MaskClass(name, "tool") for value, name in types.items() for by in (1, TERNAUSNET_FACTOR)}
    frames = _frames(source)
    jobs = in_threads(lambda mask: _find(source, mask, classes, crops or {}), list(chain(*frames.values())))
    for name, masks in frames.items():
        results = {}
        for mask, job in islice(jobs, len(masks)):
            with source.record(mask.file, about=name):
                results[mask.file] = job.result()
        if len(results) == len(masks):
            with source.record(masks[0].file, about=name):
                yield _scene(source, name, results, crops)


def _scene(source: Source, name: str, results: dict[str, MaskObjects], crops: Crops | None) -> Scene:
    file, first = next(iter(results.items()))
    if any(found.size != first.size for found in results.values()):
        raise BadRecord(IMAGE_SIZE, "the masks of this frame differ in size")
    frame = source.frame(name, size=first.size, crops=crops)
    first.report_strays(source, file, frame.key)
    objects = [item for found in results.values() for item in found.objects]
    if len(results) > 1:
        file = _TOOL_MASK.sub(lambda match: match[0].replace(f"/{match[1]}/", "/*/"), file)
    return Scene(frame=frame, objects=objects, split=folder_split(file) or "unassigned", file=file)
