"""Generated datasets with generated features, for timing and testing learners without a backbone."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from vqla_data import Dataset, Workspace, build_dataset
from vqla_data.features.file import Row, write_features
from vqla_data.features.fingerprints import frame_identity, short_digest
from vqla_data.features.recipe import IMPORTED
from vqla_data.features.store import feature_path
from vqla_data.schema import Scene, Split

WIDTH, HEIGHT, SIDE = 640, 480, 5
ACTIONS = ("Idle", "Grasping", "Cutting", "Tissue_Manipulation")


def _xml(name: str, box: Sequence[float], action: str = "") -> str:
    corners = "".join(f"<{t}>{v:.0f}</{t}>" for t, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return f"<object><name>{name}</name><interaction>{action}</interaction><bndbox>{corners}</bndbox></object>"


def _signature(name: str, channels: int) -> np.ndarray:
    return np.random.default_rng(zlib.crc32(name.encode())).standard_normal(channels)


def _features(scene: Scene, channels: int, random: np.random.Generator) -> np.ndarray:
    """Noise, and in the cell of each object's centre a pattern for its name and its action."""
    cells = 0.2 * random.standard_normal((SIDE, SIDE, channels))
    for item in scene.objects:
        assert item.box
        x, y = item.box.centre
        for name in filter(None, (item.name, item.action)):
            cells[int(y / HEIGHT * SIDE), int(x / WIDTH * SIDE)] += _signature(name, channels)
    return cells.reshape(1, -1, channels).astype(np.float16)


def generate_dataset(
    workspace: Workspace, name: str, tools: Sequence[str], frames: dict[Split, int], channels: int, in_view: int = 2
) -> Dataset:
    """A kidney and `in_view` tools a frame, one video a split. Train on it with `backbone="imported"`."""
    random, source = np.random.default_rng(zlib.crc32(name.encode())), workspace.raw(name)
    source.mkdir(parents=True)
    for video, count in enumerate(frames.values()):
        for number in range(count):
            objects = [_xml("kidney", (161, 121, 481, 361))]
            for tool, corner in zip(random.permutation(tools)[:in_view], random.permutation(4), strict=False):
                x = WIDTH * (0.2 + 0.6 * (corner % 2) + random.uniform(-0.07, 0.07))
                y = HEIGHT * (0.2 + 0.6 * (corner // 2) + random.uniform(-0.07, 0.07))
                objects.append(_xml(tool, (x - 70, y - 55, x + 70, y + 55), random.choice(ACTIONS)))
            size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
            text = f"<annotation>{size}{''.join(objects)}</annotation>"
            (source / f"video{video}_{number:06}.xml").write_text(text, encoding="utf-8")
    vocabulary = source / "names.toml"
    vocabulary.write_text('organs = ["kidney"]', encoding="utf-8")
    videos: dict[str, Any] = {split: [f"video{video}"] for video, split in enumerate(frames)}
    dataset = build_dataset("voc", source, name, workspace, vocabulary=vocabulary, **videos)
    for split, count in frames.items():
        with write_features(feature_path(dataset, IMPORTED, split), IMPORTED, "generated", (SIDE, SIDE), count) as file:
            for scene in dataset.scenes(split):
                row = Row(*scene.frame.key, short_digest(name, scene.frame.key), frame_identity(dataset, scene.frame))
                file.append([row], features=_features(scene, channels, random))
    return dataset
