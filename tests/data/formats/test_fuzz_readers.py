"""Whatever a file holds, a reader gives scenes or findings, never another exception."""

import json
import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.data.formats.files import coco, cvat, key, picture, put, region, task
from vqla_data.readers import get_reader
from vqla_data.schema import BuildOptions, Scene, Vocabulary
from vqla_data.source import Source

RECTANGLE = {"x": 1, "y": 2, "width": 30, "height": 40, "rotation": 10}
TRACK = region("videorectangle", labels=["a"], framesCount=3, sequence=[RECTANGLE | {"frame": 2}])
MASKS = [{"segmentation": {"size": [100, 200], "counts": counts}} for counts in ("0123", [10, 19990])]
SHAPES = '<polygon label="a" points="1,2;3,4;5,1"/><ellipse label="a" cx="5" cy="5" rx="2" ry="2" rotation="3"/>'
SEEDS = [
    ("coco", "a.json", json.dumps(coco({"bbox": [1, 2, 3, 4]}, {"segmentation": [[1, 2, 3, 4, 5, 1]]}, *MASKS))),
    ("label-studio", "a.json", json.dumps([task(region(**RECTANGLE, labels=["a"])), task(TRACK, media="v1.mp4")])),
    ("cvat", "a.xml", cvat(f'<track label="a">{key(0, 1)}{key(3, 5, 1)}</track>')),
    (
        "cvat",
        "a.xml",
        f'<annotations><image name="v1_frame1.png" width="200" height="100">{SHAPES}</image></annotations>',
    ),
    ("yolo", "v1_frame1.txt", "0 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.2 0.2 0.3 0.1\n"),
    ("yolo", "data.yaml", "names:\n  0: a\n  1: b\norgans: [b]\n"),
    ("table", "a.csv", 'video,frame,question,answer,x1,y1,x2,y2,width,height\nv1,1,"Why?",so,1,2.5,30,40,200,100\n'),
]
ODD = [
    "",
    "0",
    "-1",
    "1e308",
    "-1e308",
    "NaN",
    "null",
    "true",
    "[]",
    "[[]]",
    "{}",
    '""',
    '"',
    "9" * 400,
    "0.5",
    "\0",
    "²",
]


@pytest.mark.parametrize(("reader", "file", "seed"), SEEDS, ids=[f"{reader}-{file}" for reader, file, _ in SEEDS])
@settings(
    max_examples=int(os.environ.get("VQLA_FUZZ_EXAMPLES", 80)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_damaged_files(tmp_path, workspace, reader, file, seed, data):
    folder = tmp_path / "s"
    if not folder.exists():
        picture(folder / "v1_frame1.png")
        put(folder / "data.yaml", "names: [a]")
        put(folder / "v1_frame1.txt", "0 .5 .5 .1 .1")
    tokens = re.split(r'(\[[^][{]*\]|"[A-Za-z][\w.]*"|[\w.]+)', seed)
    for _ in range(data.draw(st.integers(1, 3))):
        tokens[2 * data.draw(st.integers(0, len(tokens) // 2 - 1)) + 1] = data.draw(
            st.sampled_from(ODD) | st.text(max_size=4)
        )
    put(folder / file, "".join(tokens))
    source = Source(folder, "fuzz", workspace, BuildOptions(), Vocabulary(), "fuzz")
    scenes = list(get_reader(reader).read(source))
    assert all(isinstance(scene, Scene) and scene.frame.width > 0 for scene in scenes)
    assert all(finding.model_dump_json() for finding in source.findings)
