"""An audit as one HTML page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from vqla_data.audit import tables
from vqla_data.audit.records import Audit
from vqla_data.pages.boxes import TRUTH, Drawn
from vqla_data.pages.frames import frame_figure
from vqla_data.pages.html import Fact, Figure, Findings, Gallery, Page, image_uri, write_page
from vqla_data.schema import Box, Scene
from vqla_data.store.dataset import Dataset

MAP_SIZE = (60, 44)
MOST_MAPS, MOST_FRAMES, MOST_COPIES = 16, 8, 6


def _labels(scene: Scene) -> list[tuple[str, Box]]:
    """The scene's objects or, where only pairs were imported, their boxes."""
    if scene.objects:
        return [(item.name, item.box) for item in scene.objects if item.box]
    boxed = sorted(scene.questions, key=lambda question: question.type != "action")
    return list({q.subject or q.answer: q.box for q in boxed if q.box}.items())


def coverage(boxes: Sequence[Box]) -> np.ndarray:
    """How many of these boxes, scaled to [0, 1], touch each cell of a map."""
    width, height = MAP_SIZE
    cells = np.array(boxes).clip(0, 1) * (width, height, width, height)
    (x1, y1), (x2, y2) = np.floor(cells[:, :2]).astype(int).T, np.ceil(cells[:, 2:]).astype(int).T
    corners = np.zeros((height + 1, width + 1))
    for rows, columns, sign in ((y1, x1, 1), (y1, x2, -1), (y2, x1, -1), (y2, x2, 1)):
        np.add.at(corners, (rows, columns), sign)
    return corners.cumsum(0).cumsum(1)[:-1, :-1]


def _position_map(name: str, boxes: list[Box]) -> Figure:
    counts = coverage(boxes)
    colours = cv2.applyColorMap((255 * counts / max(counts.max(), 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    return Figure(image_uri(Image.fromarray(colours[..., ::-1]), "png"), name, f"{len(boxes):,} boxes")


def _galleries(dataset: Dataset) -> tuple[Gallery, Gallery]:
    """Where each class's boxes lie, and sample frames that take the classes in turn, rarest first."""
    boxes, scenes, stills = defaultdict(list), defaultdict(list), list[Scene]()
    for scene in dataset.scenes():
        for name, box in _labels(scene):
            boxes[name].append(box.scaled(1 / scene.frame.width, 1 / scene.frame.height))
            if scene.frame.path:
                scenes[name].append(scene)
        if scene.frame.path and len(stills) < MOST_FRAMES:
            stills.append(scene)
    common = sorted(boxes, key=lambda name: -len(boxes[name]))
    note = f"The {MOST_MAPS} commonest of {len(common):,} classes." if len(common) > MOST_MAPS else ""
    maps = Gallery(dataset.name, [_position_map(name, boxes[name]) for name in common[:MOST_MAPS]], "maps", note)

    pools = sorted(scenes.values(), key=len)
    turns = (pool[int(share * len(pool))] for share in (0.5, 0.95, 0.1, 0.7, 0.3, 0.85, 0.4, 0) for pool in pools)
    samples = {scene.frame.key: scene for scene in (*turns, *stills)}
    figures = (
        frame_figure(
            dataset,
            scene.frame,
            [Drawn(box, name, TRUTH) for name, box in _labels(scene)],
            f"{scene.frame.video}, frame {scene.frame.frame}",
            ", ".join([scene.split, *scene.tags.values()]),
        )
        for scene in samples.values()
    )
    return maps, Gallery(dataset.name, list(islice(filter(None, figures), MOST_FRAMES)), "frames")


def _copies(audit: Audit, datasets: dict[str, Dataset]) -> Iterator[Figure | None]:
    for copy in audit.duplicates[:: max(1, len(audit.duplicates) // MOST_COPIES)][:MOST_COPIES]:
        for side in (copy.held_out, copy.used):
            caption = f"{side.dataset}, {side.split}: {side.frame.video}"
            yield frame_figure(datasets[side.dataset], side.frame, [], caption, side.frame.path or "")


def write_audit_page(path: Path, audit: Audit, datasets: Sequence[Dataset]) -> None:
    """Write the audit of these datasets, with maps of their boxes and sample frames."""
    splits = [counts for summary in audit.datasets.values() for counts in summary.splits.values()]
    last = audit.stages[-1]
    facts = [
        Fact("stages", f"{len(audit.stages):,}"),
        Fact("pairs", f"{sum(counts.pairs for counts in splits):,}"),
        Fact("classes", f"{len(last.old_only + last.overlapping + last.new):,}", "answers in training"),
        Fact("copies across a split", f"{len(audit.duplicates):,}", f"{audit.pictures_compared:,} pictures compared"),
    ]
    page = Page(f"Audit of {', '.join(audit.datasets)}", tables.verdict(audit), facts, alarm=bool(audit.errors))
    copies = list(filter(None, _copies(audit, {dataset.name: dataset for dataset in datasets})))
    copy_gallery = Gallery("Examples: each held-out frame, then its copy", copies, "frames")
    page.add("Findings", [Findings(audit.findings) if audit.findings else None, copy_gallery])
    page.add("Stages", [tables.size_table(audit), tables.label_table(audit), tables.overlap_table(audit)])
    legend = "At each stage a class is new (green), overlapping with earlier stages (blue), or old-only (orange)."
    page.add("Classes", [legend, tables.class_table(audit), tables.class_table(audit, by_subject=True)])
    page.add(
        "Groups", [tables.group_table(audit.stages, "answer"), tables.group_table(audit.subject_stages, "subject")]
    )
    page.add("Questions", [tables.question_table(audit)])
    maps, samples = zip(*map(_galleries, datasets), strict=True)
    if any(gallery.figures for gallery in maps):
        page.add("Box positions", ["Each map is the frame; the brighter a place, the more boxes cover it.", *maps])
    page.add("Sample frames", samples)
    write_page(path, page)
