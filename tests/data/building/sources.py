"""Small generated sources."""

import pytest
from PIL import Image

from vqla_data import build_dataset
from vqla_data.build.assemble import BuildError

LOCATION = "Where is bipolar_forceps located?|left-top|11,21,41,51"
HOOK = ("Hook", 11, 21, 41, 51)


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, size=(200, 100), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.effect_noise(size, 40).convert("RGB").save(path, **options)
    return path


def xml(*objects, size=(200, 100), tag="object", head=""):
    """Each object is a name, a 1-based box and perhaps an action. The first is on line 2."""
    lines = [
        f"<annotation>{head}" + (f"<size><width>{size[0]}</width><height>{size[1]}</height></size>" if size else "")
    ]
    for name, x1, y1, x2, y2, *action in objects:
        box = f"<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox>"
        doing = "".join(f"<interaction>{text}</interaction>" for text in action)
        lines.append(f"<{tag}><name>{name}</name>{doing}{box}</{tag}>")
    return "\n".join([*lines, "</annotation>"])


def voc(folder, names, *objects, images=True):
    for name in names:
        put(folder / "Annotations" / f"{name}.xml", xml(*objects or [HOOK]))
        if images:
            picture(folder / "JPEGImages" / f"{name}.jpg")
    return folder


def qa(folder, text=LOCATION, video="seq_2", frame=0):
    return put(folder / video / "vqla" / "label" / f"frame{frame:03d}_QA.txt", text)


def found(dataset, code):
    return [finding for finding in dataset.findings() if finding.code == code]


def errors(*arguments, **flags):
    """The errors of a build that must fail."""
    with pytest.raises(BuildError) as failure:
        build_dataset(*arguments, **flags)
    return [finding for finding in failure.value.findings if finding.severity == "error"]


def said(dataset):
    return [(pair.video, pair.frame, pair.question, pair.answer, pair.box) for pair in dataset.pairs()]


def boxes(dataset):
    return [(item.name, item.box) for scene in dataset.scenes() for item in scene.objects]
