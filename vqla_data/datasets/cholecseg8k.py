"""CholecSeg8k: masks of anatomy and two tools, in 101 short clips from 17 videos of Cholec80."""

import re
from collections.abc import Iterator

from vqla_data.datasets import cholec80
from vqla_data.datasets.layouts import pass_over
from vqla_data.datasets.numbered_frames import listed_split, video_number
from vqla_data.formats.mask_regions import MaskClass, MaskObjects, decode, in_threads, objects_in, set_masks_aside
from vqla_data.schema import Scene, Vocabulary
from vqla_data.source import Reader, Source

ANATOMY = {
    11: "abdominal_wall", 21: "liver", 13: "gastrointestinal_tract", 12: "fat", 23: "connective_tissue", 24: "blood",
    25: "cystic_duct", 22: "gallbladder", 33: "hepatic_vein", 5: "liver_ligament",
}  # fmt: skip
TOOLS = {31: "grasper", 32: "hook"}
CLASSES = {value: MaskClass(name, "tool" if value in TOOLS else "organ") for value, name in (ANATOMY | TOOLS).items()}
NO_CLASS = (0, 50, 255)  # pixels that nobody labelled, the black surround, and the borders between regions

_MASK = re.compile(r"frame_(\d{1,9})_endo_watershed_mask\.png$", re.IGNORECASE)


def read(source: Source) -> Iterator[Scene]:
    def find(file: str) -> MaskObjects:
        return objects_in(decode(source.read_bytes(file)), CLASSES, NO_CLASS)

    set_masks_aside(source, lambda path: path.lower().endswith("_mask.png"))
    numbers = {file: int(match[1]) for file in source.files(".png") if (match := _MASK.search(file))}
    pass_over(source, (file for file in source.files("_mask.png") if file not in numbers), "the watershed masks")
    for file, job in in_threads(find, sorted(numbers, key=lambda file: (file.rpartition("/")[0], numbers[file]))):
        # A clip's folder, `video01_00080`, starts with the video that it is from.
        video = next(filter(None, map(video_number, f"{source.root.name}/{file}".split("/")[-2::-1])), None)
        with source.record(file):
            found, name = job.result(), cholec80.NAME.format(video) if video else None
            image = f"{file[: -len('_watershed_mask.png')]}.png"
            frame = source.frame(image, size=found.size, video=name, number=numbers[file])
            frame.time = numbers[file] / cholec80.FRAME_RATE
            found.report_strays(source, file, frame.key)
            split = listed_split(video, cholec80.TEST) if video else "unassigned"
            yield Scene(frame=frame, split=split, objects=found.objects, complete=["organ", "tool"], file=file)


READER = Reader(
    read,
    "videoNN/videoNN_FFFFF/frame_N_endo.png, each with its frame_N_endo_watershed_mask.png",
    Vocabulary(organs=list(ANATOMY.values()), tools=list(TOOLS.values()), closed=["organ", "tool"]),
    "cholecseg8k",
    questions=("all",),
)
