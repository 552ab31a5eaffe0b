"""`vqla-data build m2cai` beside Datumaro's VOC import and validation, each as a whole process.

The data is generated in the shape of the M2CAI download: 2,811 labelled frames of ten videos, unlabelled mirrored
copies of the training frames, and split lists. The download's `trainval.txt` is left out, because Datumaro would read
its frames a second time. Run it with `python -m tools.benchmarks.build`.
"""

import io
import json
import random
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from PIL import Image

from tools.benchmarks.datumaro_environment import datumaro_python
from tools.benchmarks.timing import cost_of, run_command

FRAMES = 2811
CASES = {"build": (FRAMES, 5), "build_10x": (10 * FRAMES, 3)}  # frames, timed runs
TOOLS = ("Grasper", "Bipolar", "Hook", "Scissors", "Clipper", "Irrigator", "SpecimenBag")
BASELINE = """
import sys
import datumaro
from datumaro.plugins.validators import DetectionValidator

dataset = datumaro.Dataset.import_from(sys.argv[1], "voc_detection")
report = DetectionValidator().validate(dataset)
print(report["statistics"]["total_ann_count"])
"""
XML = """<annotation>
<folder>VOC2007</folder><filename>{name}.jpg</filename>
<source><database>0</database><annotation>0</annotation><image>0</image><flickrid>0</flickrid></source>
<owner><flickrid>0</flickrid><name>0</name></owner>
<size><width>{width}</width><height>{height}</height><depth>3</depth></size><segmented>0</segmented>
{objects}</annotation>"""
OBJECT = """<object><name>{}</name><pose>Unspecified</pose><truncated>0</truncated><difficult>0</difficult>
<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>
"""


def generate(folder: Path, frames: int) -> int:
    """Write the dataset, and give its number of boxes. Neither program decodes a picture, so they are blank."""
    for part in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (folder / part).mkdir(parents=True)
    sizes, pictures = [(596 + 26 * video, 334 + 14 * video) for video in range(10)], []
    for size in sizes:
        Image.new("RGB", size, "darkred").save(buffer := io.BytesIO(), "JPEG")
        pictures.append(buffer.getvalue())
    draw, boxes = random.Random(0), 0
    lists: dict[str, list[str]] = {"train": [], "val": [], "test": []}
    for index in range(frames):
        number, video = divmod(index, 10)
        name, (width, height) = f"v{video + 1:02d}_{25 * number:06d}", sizes[video]
        corners = [(draw.randint(1, width - 160), draw.randint(1, height - 120)) for _ in range(1 + (index % 5 < 2))]
        objects = "".join(OBJECT.format(draw.choice(TOOLS), x, y, x + 150, y + 110) for x, y in corners)
        boxes += len(corners)
        text = XML.format(name=name, width=width, height=height, objects=objects)
        (folder / "Annotations" / f"{name}.xml").write_text(text, encoding="utf-8")
        split = draw.choices(list(lists), (5, 3, 2))[0]
        lists[split].append(name)
        for ending in (".jpg",) if split == "test" else (".jpg", "_flip.jpg"):
            (folder / "JPEGImages" / f"{name}{ending}").write_bytes(pictures[video])
    for split, names in lists.items():
        (folder / "ImageSets" / "Main" / f"{split}.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
    # Without this, Datumaro knows only Pascal's own classes.
    (folder / "labelmap.txt").write_text("".join(f"{name}:::\n" for name in ("background", *TOOLS)), encoding="utf-8")
    return boxes


def measure(frames: int, runs: int) -> dict[str, float]:
    """The median of alternating runs, after one of each that warms the file cache and is checked."""
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary, "m2cai")
        boxes = generate(source, frames)
        ours = partial(run_command, Path(temporary), "vqla-data build m2cai --source m2cai --json")
        theirs = partial(cost_of, [datumaro_python(), "-c", BASELINE, source])
        built = json.loads(ours().output)["manifest"]["origins"]["imported"]
        if not built == boxes == int(theirs().output.split()[-1]):
            raise RuntimeError("One of the two programs did not read every box exactly once.")
        costs = zip(*((ours(), theirs()) for _ in range(runs)), strict=True)
    (ours_s, ours_cpu), (baseline_s, baseline_cpu) = (
        (median(cost.seconds for cost in side), median(cost.cpu_seconds for cost in side)) for side in costs
    )
    ratios = {"ratio": baseline_s / ours_s, "cpu_ratio": baseline_cpu / ours_cpu}
    times = {"ours_s": ours_s, "baseline_s": baseline_s, "ours_cpu_s": ours_cpu, "baseline_cpu_s": baseline_cpu}
    return ratios | times | {"frames": frames}


def run() -> dict[str, dict]:
    return {case: measure(*size) for case, size in CASES.items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
