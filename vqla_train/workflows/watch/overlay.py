"""The video with the model's boxes, names, actions and phase drawn on it."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from vqla_data.questions.names import english
from vqla_data.video import sample
from vqla_train.workflows.watch.footage import Footage
from vqla_train.workflows.watch.moments import Moment, between, caption

LONGEST_SIDE, MOST_FPS = 1280, 30
_TIME_BASE = Fraction(1, 90_000)


@lru_cache(maxsize=256)
def _tag(text: str, colour: str, size: int) -> np.ndarray:
    """A label's pixels. Setting its text anew for each frame would take longer than encoding the frame."""
    font = ImageFont.load_default(size)
    image = Image.new("RGB", (round(font.getlength(text)) + 6, round(1.3 * size)), colour)
    ImageDraw.Draw(image).text((3, 0), text, fill="black", font=font)
    return np.asarray(image)


def _paste(pixels: np.ndarray, tag: np.ndarray, x: int, y: int) -> None:
    """At this corner, or as near to it as the tag fits."""
    x, y = max(0, min(x, pixels.shape[1] - tag.shape[1])), max(0, min(y, pixels.shape[0] - tag.shape[0]))
    place = pixels[y : y + tag.shape[0], x : x + tag.shape[1]]
    place[:] = tag[: place.shape[0], : place.shape[1]]


def draw(pixels: np.ndarray, moment: Moment, colour: Callable[[str], str]) -> None:
    """Draw a moment into height × width × RGB bytes, which may have another size than its frame."""
    height, width = pixels.shape[:2]
    line, size = max(2, round(width / 400)), max(11, round(width / 48))
    for found in reversed(moment.objects):
        x1, y1, x2, y2 = map(round, found.box.scaled(width / moment.size[0], height / moment.size[1]))
        cv2.rectangle(pixels, (x1, y1), (x2, y2), ImageColor.getrgb(colour(found.name)), line)
        tag = _tag(caption(found), colour(found.name), size)
        _paste(pixels, tag, x1, y1 - len(tag))
    if moment.phase:
        _paste(pixels, _tag(f"phase: {english(moment.phase)}", "white", size), 0, height)


def write_overlay(path: Path, footage: Footage, moments: Iterator[Moment], colour: Callable[[str], str]) -> None:
    """Write an H.264 MP4 without the source's sound and metadata. It takes all the moments, as it reaches them."""
    zoom = min(1, LONGEST_SIDE / max(footage.size))
    width, height = (2 * max(1, round(side * zoom / 2)) for side in footage.size)  # H.264 needs even sides
    earlier, later, last = next(moments), next(moments, None), -1
    frames = footage.frames() if footage.rate <= MOST_FPS + 0.1 else sample(footage.frames(), MOST_FPS)
    with av.open(path, "w", format="mp4", options={"movflags": "+faststart"}) as container:
        rate = Fraction(min(footage.rate, MOST_FPS)).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "ultrafast", "crf": "26"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = width, height, "yuv420p", _TIME_BASE
        for frame in frames:
            while later and later.time <= frame.time:
                earlier, later = later, next(moments, None)
            pixels = np.require(frame.pixels(LONGEST_SIDE), requirements="W")
            if pixels.shape[:2] != (height, width):
                pixels = cv2.resize(pixels, (width, height))
            draw(pixels, between(earlier, later, frame.time), colour)
            encoded = av.VideoFrame.from_ndarray(
                np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420), np.uint8), "yuv420p"
            )
            encoded.time_base = _TIME_BASE
            encoded.pts = last = max(round(frame.time / _TIME_BASE), last + 1)
            container.mux(stream.encode(encoded))
        container.mux(stream.encode())
    for _ in moments:
        pass
