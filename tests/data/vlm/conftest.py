import random

import pytest

from tests.data.formats.files import picture, put
from vqla_data import Workspace, build_dataset

SIZES = {"v1": (854, 480), "a test": (596, 334), "v3": (1280, 1024)}
TOOLS = ["bipolar_forceps", "clip_applier", "suction"]
ACTIONS = ["Tissue_Manipulation", "Clipping", "Suction", "Idle"]


@pytest.fixture(scope="session")
def surgery(tmp_path_factory):
    """A dataset with most question types on frames that are not square. Tests must not change it."""
    folder, draw, rows = tmp_path_factory.mktemp("surgery"), random.Random(0), ["image,video,label,action,x1,y1,x2,y2"]
    for video, (width, height) in SIZES.items():
        for frame in range(6):
            name = f"{video}/frame{frame}.jpg"
            picture(folder / "source" / name, (width, height))
            for tool in draw.sample(TOOLS, 1 + frame % 2):
                x, y = draw.randrange(width * 2 // 3), draw.randrange(height * 2 // 3)
                box = f"{x},{y},{x + width // 3},{y + height // 3}"
                rows.append(f"{name},{video},{tool},{draw.choice(ACTIONS)},{box}")
    put(folder / "source/labels.csv", "\n".join(rows))
    options = {"train": ["v1"], "test": ["a test", "v3"], "questions": ["all"]}
    return build_dataset("table", folder / "source", "one", workspace=Workspace(folder / "workspace"), **options)
