"""Run by the Python that has Datumaro: reads our exports in a folder, and writes there what CVAT would."""

import json
import sys
from pathlib import Path

import datumaro as dm
import numpy as np

folder, found = Path(sys.argv[1]), {}
for format in ("cvat", "coco", "voc", "yolo"):
    dataset = dm.Dataset.import_from(str(folder / format), format)
    names = [label.name for label in dataset.categories()[dm.AnnotationType.label]]
    found[format] = [
        {
            "subset": item.subset,
            "shape": item.media.data.shape,
            "boxes": {
                names[box.label]: list(map(float, box.points)) for box in item.annotations if isinstance(box, dm.Bbox)
            },
            "actions": [box.attributes["action"] for box in item.annotations if "action" in box.attributes],
        }
        for item in dataset
    ]
print(json.dumps(found))

# CVAT hands its labels to Datumaro in this form.
brush = np.zeros((48, 64), bool)
brush[30:40, 44:60] = True
labels = [
    dm.Bbox(12, 20, 40, 8, label=1, attributes={"occluded": False, "rotation": 90.0, "action": "Cut", "track_id": 3}),
    dm.Mask(brush, label=2, attributes={"occluded": False}),
]
item = dm.DatasetItem("case1_0001", media=dm.Image.from_numpy(np.zeros((48, 64, 3), np.uint8)), annotations=labels)
dataset = dm.Dataset.from_iterable([item], categories=["background", "hook", "grasper"])
dataset.export(str(folder / "their-coco"), "coco_instances", save_media=True)
dataset.export(str(folder / "their-voc"), "voc", save_media=True, label_map="source")
