"""Small generated sources."""

import cv2
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 200, 100
GRASPER, HOOK = [10, 10, 50, 40], [120, 60, 180, 90]


def write_frame(root, stem, objects, size=(WIDTH, HEIGHT), shade=90):
    """One frame in M2CAI's layout, from (name, 0-based box) pairs."""
    for folder in ("JPEGImages", "Annotations"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (shade, 40, 40)).save(root / "JPEGImages" / f"{stem}.jpg")
    sides = ("xmin", "ymin", "xmax", "ymax")
    boxes = "".join(
        f"<object><name>{name}</name><bndbox>"
        + "".join(f"<{side}>{value + 1}</{side}>" for side, value in zip(sides, box, strict=True))
        + "</bndbox></object>"
        for name, box in objects
    )
    (root / "Annotations" / f"{stem}.xml").write_text(
        f"<annotation><filename>{stem}.jpg</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"{boxes}</annotation>",
        encoding="utf-8",
    )


def write_m2cai(root):
    """Frames 0 to 3 of v01 and v07, each with a grasper and a hook."""
    for video in ("v01", "v07"):
        for frame in range(4):
            write_frame(root, f"{video}_{frame:06}", [("Grasper", GRASPER), ("Hook", HOOK)])
    return root


def write_footage(root, videos=("case1", "case2"), numbers=range(6)):
    """Folders of unlabelled frames."""
    for video in videos:
        (root / video).mkdir(parents=True)
        for number in numbers:
            Image.new("RGB", (WIDTH, HEIGHT), (90, number, 40)).save(root / video / f"frame{number:03}.png")
    return root


def tool_at(frame):
    """Where `write_video` puts its tool."""
    return [20 + 24 * frame, 30 + 6 * frame, 100 + 24 * frame, 100 + 6 * frame]


def write_video(path, seed, frames=7, rate=1, leaves=None):
    """A bright tool that moves evenly over dark tissue, for `frames` seconds. It `leaves` after that many."""
    path.parent.mkdir(parents=True, exist_ok=True)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), rate, (320, 180))
    tissue = np.random.default_rng(seed).integers((20, 10, 100), (60, 50, 160), (9, 16, 3), np.uint8)
    for frame in range(frames * rate):
        pixels = cv2.resize(tissue, (320, 180))
        x1, y1, x2, y2 = map(int, tool_at(frame / rate))
        if leaves is None or frame < leaves * rate:
            pixels[y1:y2, x1:x2] = (230, 220, 60)
        video.write(pixels)
    video.release()
