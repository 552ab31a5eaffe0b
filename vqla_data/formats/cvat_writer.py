"""Writing 'CVAT for images 1.1', as CVAT exports a project: a task for each split."""

from collections import Counter, defaultdict
from typing import Any

from lxml import etree
from lxml.builder import E

from vqla_data.errors import VqlaError
from vqla_data.formats.attributes import UNDEFINED, attributes_of
from vqla_data.formats.target import EXTRAS, Target, Writer, number
from vqla_data.schema import SPLITS, Scene

Labels = dict[str, dict[str, dict[str, None]]]
"""The values of each label's attributes, in order."""


def _attribute(name: str, values: list[str]) -> Any:
    values = values if name == "kind" else [""] if name == "track" else [UNDEFINED, *values]
    return E.attribute(
        E.name(name),
        E.mutable("True"),
        E.input_type("text" if name == "track" else "select"),
        E.default_value(values[0]),
        E.values("\n".join(values)),
    )


def _meta(target: Target) -> Any:
    """CVAT takes only the labels, attributes and values that are declared here, and offers them to annotators."""
    vocabulary, labels, sizes = target.dataset.manifest.vocabulary, Labels(), Counter[str]()
    choices = {"action": dict.fromkeys(vocabulary.actions), "target": dict.fromkeys(vocabulary.targets)}
    for kind in ("organ", "tool", "object"):
        for name in vocabulary.names(kind):
            offered = {key: values for key, values in choices.items() if kind == "tool" and (values or key == "action")}
            labels.setdefault(name, defaultdict(dict, offered))["kind"][kind] = None
    for tag, values in vocabulary.tags.items():
        labels.setdefault(tag, defaultdict(dict))["value"] = dict.fromkeys(values)
    for scene in target.dataset.scenes():
        sizes[scene.split] += 1
        for item in (item for item in scene.objects if not item.doubt):
            for name, value in attributes_of(item).items():
                labels[item.name][name][value] = None
    tasks = (
        E.task(E.id(str(id)), E.name(split), E.size(str(sizes[split])), E.mode("annotation"), E.subset(split))
        for id, split in enumerate(SPLITS, 1)
        if sizes[split]
    )
    declared = (
        E.label(E.name(name), E.type("any"), E.attributes(*(_attribute(key, list(v)) for key, v in found.items())))
        for name, found in labels.items()
    )
    return E.meta(E.project(E.name("vqla"), E.tasks(*tasks), E.subsets("\n".join(sizes)), E.labels(*declared)))


def _image(target: Target, id: int, scene: Scene) -> Any:
    frame, stem = scene.frame, f"images/{scene.split}/{target.stem(scene.frame)}"
    name = (target.image(frame, stem) or target.absent_image(frame, stem)).rpartition("/")[2]
    place = {"subset": scene.split, "task_id": str(SPLITS.index(scene.split) + 1)}
    image = E.image(id=str(id), name=name, **place, width=str(frame.width), height=str(frame.height))
    if not scene.labelled:
        image.set("labelled", "0")
    if frame.time is not None:
        image.set("time", number(frame.time))
    if scene.complete is not None:
        image.set("complete", " ".join(scene.complete))
    for item in target.objects(scene):
        attributes = (E.attribute(value, name=name) for name, value in attributes_of(item).items())
        said = {"label": item.name, "source": "auto" if item.origin == "model" else "manual"}
        if item.box:
            corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(number, item.box), strict=True))
            image.append(E.box(*attributes, **said, occluded="0", **corners, z_order="0"))
        else:
            image.append(E.tag(*attributes, **said))
    image.extend(
        E.tag(E.attribute(value, name="value"), label=tag, source="manual") for tag, value in scene.tags.items()
    )
    return image


def write(target: Target) -> None:
    try:
        meta = _meta(target)
    except ValueError as error:
        raise VqlaError("A label holds a control character, which XML cannot hold; rename it.") from error
    with target.file("annotations.xml").open("wb") as file, etree.xmlfile(file, encoding="utf-8") as xml:
        xml.write_declaration()
        with xml.element("annotations"):
            xml.write("\n", E.version("1.1"), meta, pretty_print=True)
            for id, (scene, _) in enumerate(target.scenes(unlabelled=True)):
                xml.write(_image(target, id, scene), pretty_print=True)


WRITER = Writer(write, "questions and answers, and label origins", (".xml",), carries=tuple(EXTRAS))
