"""Painted features: each patch of an object shows its name and where in the object it is."""

import numpy as np

from vqla_data.schema import Box, Frame, SceneObject
from vqla_train.methods.analytic.grids import Grid

FRAME = Frame(collection="painted", video="v", frame=0, width=1, height=1)
GRID = Grid(16, 28, 12, "cpu")
LOOKS = ["grasper", "hook", "clipper"]


def paint(random, names, side=(0.15, 0.35)):
    """The first object is in the left half and the second in the right."""
    patches, objects = 0.1 * random.normal(size=(448, 12)) + np.eye(12)[11], []
    for half, name in enumerate(names):
        size = random.uniform(*side, 2)
        low = random.uniform((half / 2, 0), (max((half + 1) / 2, size[0]), 1) - size)
        offsets = (GRID.centres.numpy() - low) / size - 0.5
        inside = (abs(offsets) <= 0.5).all(1)
        patches[inside, LOOKS.index(name)] += 1
        patches[inside, 3:7] += np.hstack([offsets[inside], np.tile(np.log(size / 0.25), (inside.sum(), 1))]) / 2
        objects.append(SceneObject(name=name, box=Box(*low, *low + size)))
    return GRID.read(patches), objects
