"""Where the EndoVis releases keep their masks: a folder for each tool, or one mask of type numbers for each frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from vqla_data.datasets import masks
from vqla_data.datasets.layouts import pass_over
from vqla_data.schema import Rule, Scene, SceneObject
from vqla_data.source import BadRecord, Source
from vqla_data.source.faults import IMAGE_SIZE, UNREADABLE
from vqla_data.source.naming import folder_split
from vqla_data.source.source import Crops, Size

STRAY = Rule("mask-stray-pixels", "info", "They were ignored; nothing needs doing.")

_TOOL_MASK = re.compile(r"(?:^|/)ground[_ ]?truth/(?!\w*segmentation/|colou?r/)([^/]+)/(?=[^/]+$)", re.IGNORECASE)
_TYPE_MASK = re.compile(
    r"(?:^|/)(?:ground[_ ]?truth/typesegmentation|(?:instruments?_|type_)?masks|annotations)/(?=[^/]+$)", re.IGNORECASE
)
_OTHER_MASK = re.compile(r"(?:^|/)(?:ground[_ ]?truth|\w*masks|labels)/", re.IGNORECASE)
_NOT_THE_CLASS = {"left", "right", "labels", "label", ""}
TERNAUSNET_FACTOR = 32  # its preparation script multiplies the type numbers by this
MOST_VALUES = 16
CHUNK = 64


class Mask(NamedTuple):
    file: str
    tool: str | None
    """None for a mask of type numbers."""


class Found(NamedTuple):
    size: Size
    objects: list[SceneObject]
    strays: list[int]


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


def _find(source: Source, mask: Mask, types: dict[int, str], crops: Crops) -> Found:
    values = masks.decode(source.read_bytes(mask.file), typed=mask.tool is None)
    if crop := crops.get((values.shape[1], values.shape[0])):
        values = values[int(crop.y1) : int(crop.y2), int(crop.x1) : int(crop.x2)].copy()
    found = Found((values.shape[1], values.shape[0]), [], [])
    if mask.tool is not None:
        if box := masks.extent(values):
            found.objects.append(SceneObject(name=mask.tool, box=box))
        return found
    for count, (value, box, single) in enumerate(masks.regions(values)):
        if count == MOST_VALUES:
            raise BadRecord(UNREADABLE, f"the mask has over {MOST_VALUES} values; was it resized with interpolation?")
        name = types.get(value if value % TERNAUSNET_FACTOR else value // TERNAUSNET_FACTOR)
        if box is None:
            found.strays.append(value)
        elif name is None:
            found.objects.append(SceneObject(name="other", box=box, doubt=f"no tool has the mask value {value}"))
        else:
            doubt = None if single else "the mask may hold two tools of this type"
            found.objects.append(SceneObject(name=name, box=box, doubt=doubt))
    return found


def read_masks(source: Source, types: dict[int, str], crops: Crops | None = None) -> Iterator[Scene]:
    """One scene a frame. A frame with a mask that cannot be read is left out whole: it would lack a tool."""
    frames = list(_frames(source).items())
    with ThreadPoolExecutor() as pool:
        for start in range(0, len(frames), CHUNK):
            chunk = frames[start : start + CHUNK]
            jobs = {mask: pool.submit(_find, source, mask, types, crops or {}) for _, own in chunk for mask in own}
            for name, own in chunk:
                results = {}
                for mask in own:
                    with source.record(mask.file, about=name):
                        results[mask.file] = jobs[mask].result()
                if len(results) == len(own):
                    with source.record(own[0].file, about=name):
                        yield _scene(source, name, results, crops)


def _scene(source: Source, name: str, results: dict[str, Found], crops: Crops | None) -> Scene:
    file, first = next(iter(results.items()))
    if any(found.size != first.size for found in results.values()):
        raise BadRecord(IMAGE_SIZE, "the masks of this frame differ in size")
    frame = source.frame(name, size=first.size, crops=crops)
    for value in first.strays:
        source.report(STRAY(f"the mask has a few stray pixels of value {value}", file, None, frame.key))
    objects = [item for found in results.values() for item in found.objects]
    if len(results) > 1:
        file = _TOOL_MASK.sub(lambda match: match[0].replace(f"/{match[1]}/", "/*/"), file)
    return Scene(frame=frame, objects=objects, split=folder_split(file) or "unassigned", file=file)
