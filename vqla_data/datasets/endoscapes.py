"""Endoscapes2023: the anatomy of the hepatocystic triangle, and the three criteria of the Critical View of Safety."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vqla_data.datasets.coco_boxes import CocoFile, CocoImage
from vqla_data.datasets.layouts import pass_over
from vqla_data.datasets.numbered_frames import NumberedFrames
from vqla_data.formats.entries import checked, parse_json
from vqla_data.formats.mask_regions import MaskClass, MaskObjects, decode, in_threads, objects_in
from vqla_data.formats.reading import split_named
from vqla_data.questions.names import fold
from vqla_data.schema import Scene, SceneObject, Split, Vocabulary
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.source import Size

ANATOMY = ["cystic_plate", "calot_triangle", "cystic_artery", "cystic_duct", "gallbladder"]
MASK_CLASSES = {value: MaskClass(name, "organ") for value, name in enumerate(ANATOMY, 1)}
NOT_ANATOMY = (0, 6, 7, 255)  # background, the unnamed tools, a stray value in one mask, and pixels to ignore
CRITERIA = {
    "cvs_two_structures": "Are two and only two structures seen entering the gallbladder?",
    "cvs_triangle_cleared": "Is the hepatocystic triangle cleared of fat and fibrous tissue?",
    "cvs_cystic_plate": "Is the lower gallbladder dissected off the cystic plate?",
}
FRAME_RATE = 25

_NAME = r"(?:^|/)(?P<video>\d{1,6})_(?P<frame>\d{1,9})"
_MASK = re.compile(r"(?:^|/)(?:sem|ins)seg/", re.IGNORECASE)
_REPEAT = re.compile(r"(?:^|/)(?:12_5|25)/")  # subsets of the training frames
Key = tuple[int, int]


@dataclass
class _Labels:
    """What the files say of one frame."""

    file: str
    split: Split | None = None
    size: Size | None = None
    anatomy: list[SceneObject] | None = None
    tags: dict[str, str] = field(default_factory=dict)


def _key(name: str) -> Key | None:
    match = re.search(_NAME + r"\.\w+$", name)
    return (int(match["video"]), int(match["frame"])) if match else None


def _folder_split(source: Source, file: str) -> Split | None:
    return split_named(f"{source.root.name}/{file}".split("/")[-2])


def _criteria(image: CocoImage) -> dict[str, str]:
    """Each is the mean of three experts' votes, so above a half it is their majority."""
    if not image.ds or image.is_ds_keyframe is False:
        return {}
    return {name: "yes" if mean > 0.5 else "no" for name, mean in zip(CRITERIA, image.ds, strict=False)}


def _add_coco(source: Source, file: str, frames: NumberedFrames, labels: dict[Key, _Labels]) -> None:
    document = checked(CocoFile, parse_json(source.read_text(file)), "the COCO file")
    boxes, lists_criteria = document.by_image(), "_ds_" in file
    for image in document.images:
        if (key := _key(image.file_name)) is None:
            raise BadRecord(UNREADABLE, f"the image '{image.file_name[:80]}' is not named VIDEO_FRAME.jpg")
        # The `vid` and `ds` files also list frames that nobody drew on, with their height and width swapped.
        drawn = image.is_det_keyframe
        if drawn is None:
            drawn = image.id in boxes or file.endswith("annotation_coco.json")
        tags = _criteria(image)
        if not (drawn or (tags and (lists_criteria or frames.path(*key)))):
            continue
        entry = labels.setdefault(key, _Labels(file))
        entry.split, entry.tags = entry.split or _folder_split(source, file), entry.tags or tags
        if drawn and entry.anatomy is None:
            found = [(document.category(box), box.box) for box in boxes.get(image.id, [])]
            entry.anatomy = [
                SceneObject(name=name, kind="organ", box=box, operated=False) for name, box in found if name != "tool"
            ]
            entry.file, entry.size = file, (max(image.size), min(image.size))


def _add_masks(source: Source, labels: dict[Key, _Labels]) -> None:
    def find(key: Key) -> MaskObjects:
        """As in the official boxes, every pixel of a class counts."""
        return objects_in(decode(source.read_bytes(masks[key])), MASK_CLASSES, NOT_ANATOMY, speck=0)

    masks = {
        key: file for file in source.files(".png") if "semseg/" in f"{source.root.name}/{file}" and (key := _key(file))
    }
    drawn = {key for key, entry in labels.items() if entry.anatomy is not None}
    pass_over(source, (masks[key] for key in masks.keys() & drawn), "the official boxes")
    for key, job in in_threads(find, sorted(masks.keys() - drawn)):
        with source.record(masks[key]):
            found, entry = job.result(), labels.setdefault(key, _Labels(masks[key]))
            entry.file, entry.size, entry.anatomy = masks[key], found.size, found.objects


def _asks_criteria(source: Source) -> bool:
    asked = set(map(fold, source.options.questions))
    return not asked or not asked.isdisjoint(map(fold, ("all", *CRITERIA)))


def read(source: Source) -> Iterator[Scene]:
    def rank(path: str) -> int:
        return 2 * bool(_REPEAT.search(path)) + (_folder_split(source, path) is None)

    frames = NumberedFrames(source, rf"(?<!semseg)(?<!insseg){_NAME}", "{}", rank)
    labels: dict[Key, _Labels] = {}
    files = [file for file in source.files(".json") if "coco" in file.rpartition("/")[2].lower()]
    for file in sorted(files, key=lambda file: (rank(file), len(file))):
        if _REPEAT.search(file):
            source.skip(file, "repeats training frames")
        else:
            with source.record(file):
                _add_coco(source, file, frames, labels)
    _add_masks(source, labels)
    for file in filter(_MASK.search, source.files(".npy", ".csv")):
        source.skip(file, "instance mask")
    for (video, number), entry in sorted(labels.items()):
        if entry.anatomy is not None or _asks_criteria(source):
            with source.record(entry.file):
                frame = frames.frame(video, number, entry.size, number / FRAME_RATE)
                yield Scene(
                    frame=frame,
                    split=entry.split or _folder_split(source, frame.path or "") or "unassigned",
                    objects=entry.anatomy or [],
                    tags=entry.tags,
                    complete=[] if entry.anatomy is None else ["organ"],
                    file=entry.file,
                )


READER = Reader(
    read,
    "train/ or train_seg/ (and val, test) with VIDEO_FRAME.jpg, and their annotation_coco.json or semseg/",
    Vocabulary(organs=ANATOMY, tags={name: ["yes", "no"] for name in CRITERIA}, closed=["organ"], questions=CRITERIA),
    "endoscapes",
    questions=("all",),
)
