"""A dataset with every kind of label, whose pictures and videos bear a patient's name."""

from PIL import Image, PngImagePlugin

from tests.data.formats.files import picture, put
from vqla_data import build_dataset

PATIENT = "Doe_Jane_1961"
VIDEOS = {"train": [f"{PATIENT}_part1", f"{PATIENT}_part2"], "test": ["case2"]}
BOXES = {"hook": (10.5, 20, 60, 70), "liver": (100, 10, 190, 90), "blob: 1": (120, 60, 150, 95)}
CATEGORIES = [("hook", "tool"), ("liver", "organ"), ("blob: 1", ""), ("grasper", "tool")]


def with_metadata(path, orientation=1, **options):
    """A 200×100 picture, when upright, with the patient's name wherever its format has room."""
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x0112], exif[0x013B] = orientation, PATIENT
    text.add_text("Author", PATIENT)
    name = PATIENT.encode()
    size = (100, 200) if orientation > 4 else (200, 100)
    picture(path, size, exif=exif.tobytes(), comment=name, xmp=name, pnginfo=text, description=PATIENT, **options)
    return put(path, path.read_bytes() + name)


def labelled(folder):
    images, annotations, boxless = [], [], []
    videos = [video for videos in VIDEOS.values() for video in videos]
    for id, (video, suffix, orientation) in enumerate(zip(videos, (".jpg", ".png", ".jpg"), (1, 1, 6), strict=True)):
        name = f"{PATIENT}/{video}/frame25{suffix}"
        with_metadata(folder / name, orientation)
        said = {"time": 1.5, "tags": {"phase": "Preparation"}, "complete": ["organ", "tool"]}
        images.append({"id": id, "file_name": name, "video": video, **said})
        doing = {"action": "Cut", "target": "liver", "action_2": "Coagulate", "track": "7"}
        for category, (x1, y1, x2, y2) in enumerate(BOXES.values()):
            attributes = [doing, {"operated": "true"}, {}][category]
            annotations.append(
                {"image_id": id, "category_id": category, "bbox": [x1, y1, x2 - x1, y2 - y1], "attributes": attributes}
            )
        boxless.append({"image_id": id, "category_id": 3})
    categories = [{"id": id, "name": name, "supercategory": kind} for id, (name, kind) in enumerate(CATEGORIES)]
    document = {"images": images, "annotations": annotations, "objects_without_box": boxless, "categories": categories}
    put(folder / "labels.json", document | {"info": {"format_version": 2}})
    return build_dataset("coco", folder, "first", questions=["all"], **VIDEOS)
