"""Composing frames, and their labels."""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageFilter

from vqla_data.sample import instruments, tissue
from vqla_data.schema import Box, SceneObject

SOLID = [0] * 128 + [255] * 128


class Picture(NamedTuple):
    image: Image.Image
    objects: list[SceneObject]
    masks: dict[str, Image.Image]
    """By tool."""


def _placed(
    sprite: Image.Image,
    anchor: tuple[float, float],
    at: tuple[float, float],
    turn: float,
    zoom: float,
    size: tuple[int, int],
) -> Image.Image:
    """A frame-sized layer with the sprite's anchor at a point, turned clockwise by radians."""
    matrix = cv2.getRotationMatrix2D(anchor, -math.degrees(turn), zoom)
    matrix[:, 2] += np.subtract(at, anchor)
    return Image.fromarray(cv2.warpAffine(np.asarray(sprite), matrix, size))


def _lay(image: Image.Image, layer: Image.Image) -> Image.Image:
    """Put a layer on the image over its own shadow, and give its mask."""
    alpha = layer.getchannel("A")
    shadow = alpha.reduce(4).filter(ImageFilter.GaussianBlur(2)).point(lambda value: value // 2)
    image.paste(0, (4, 9), shadow.resize(image.size, Image.Resampling.BILINEAR))
    image.paste(layer, mask=alpha)
    return alpha.point(SOLID)


def _box(mask: Image.Image) -> Box:
    return Box(*mask.getbbox() or (0, 0, 0, 0))


def _pose(draw: np.random.Generator, quadrant: int, size: tuple[int, int]) -> tuple[tuple[float, float], float]:
    """The tip and heading of a tool that comes in from the quadrant's corner."""
    right, low = quadrant % 2, quadrant // 2
    x, y = draw.uniform(0.36, 0.47), draw.uniform(0.27, 0.41)
    slope = draw.uniform(0.3, 0.7)
    tip = size[0] * (1 - x if right else x), size[1] * (1 - y if low else y)
    return tip, math.atan2(-slope if low else slope, -1 if right else 1)


def film(draw: np.random.Generator, look: tissue.Look, tools: tuple[str, ...], frames: int) -> Iterator[Picture]:
    """One video. Its frames share their tissue; where each tool is and what it does are left to chance."""
    width, height = size = look.size
    ground, shade = tissue.background(draw, look), tissue.vignette(look)
    organ = tissue.organ(draw, look.organ) if look.organ else None
    leading = cycle(tools)  # so that even a short video shows every tool
    for _ in range(frames):
        left, top = (int(draw.integers(side // 2)) for side in size)
        image = ground.crop((left, top, left + width, top + height))
        picture = Picture(image, [], {})
        if organ:
            at = width * draw.uniform(0.36, 0.64), height * draw.uniform(0.38, 0.62)
            layer = _placed(organ, (organ.width / 2, organ.height / 2), at, draw.uniform(0, math.tau), 0.95, size)
            picture.objects.append(SceneObject(name="kidney", kind="organ", box=_box(_lay(image, layer))))
        first = next(leading)
        others = draw.permutation([tool for tool in tools if tool != first])[: 1 + (draw.random() < 0.3)]
        layers = []
        for name, quadrant in zip([first, *map(str, others)], draw.permutation(4), strict=False):
            pose = instruments.TIP, *_pose(draw, int(quadrant), size), draw.uniform(0.95, 1.15), size
            action = str(draw.choice(["Idle", instruments.STYLES[name].action])) if organ else None
            if action and action != "Idle":
                _lay(image, _placed(instruments.mark(action), *pose))
            layers.append((name, action, _placed(instruments.instrument(name), *pose)))
        for name, action, layer in layers:
            mask = picture.masks[name] = _lay(image, layer)
            picture.objects.append(SceneObject(name=name, box=_box(mask), action=action))
        image.paste(0, mask=shade)
        yield picture
