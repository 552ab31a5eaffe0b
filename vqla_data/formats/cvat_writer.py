"""Writing 'CVAT for images 1.1'."""

from typing import Any

from lxml import etree
from lxml.builder import E

from vqla_data.errors import VqlaError
from vqla_data.formats.target import Target, number
from vqla_data.schema import Scene, Vocabulary


def _label(name: str, attribute: str, values: list[str]) -> Any:
    choice = E.attribute(
        E.name(attribute),
        E.mutable("True"),
        E.input_type("select"),
        E.default_value(values[0]),
        E.values("\n".join(values)),
    )
    return E.label(E.name(name), E.type("rectangle"), E.attributes(choice))


def _labels(vocabulary: Vocabulary) -> Any:
    return E.labels(
        *(_label(name, "kind", ["organ"]) for name in vocabulary.organs),
        *(_label(name, "action", ["__undefined__", *vocabulary.actions]) for name in vocabulary.tools),
    )


def _image(target: Target, id: int, scene: Scene) -> Any:
    frame, stem = scene.frame, f"images/{target.stem(scene.frame)}"
    name = (target.image(frame, stem) or target.absent_image(frame, stem)).removeprefix("images/")
    image = E.image(id=str(id), name=name, subset=scene.split, width=str(frame.width), height=str(frame.height))
    if not scene.labelled:
        image.set("labelled", "0")
    for item in target.objects(scene):
        corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(number, item.box), strict=True))
        source = "auto" if item.origin == "model" else "manual"
        box = etree.SubElement(image, "box", label=item.name, source=source, occluded="0", **corners, z_order="0")
        if item.kind == "organ":
            box.append(E.attribute("organ", name="kind"))
        elif item.action:
            box.append(E.attribute(item.action, name="action"))
    return image


def write(target: Target) -> None:
    manifest = target.dataset.manifest
    for name in (
        *manifest.vocabulary.organs,
        *manifest.vocabulary.tools,
        *manifest.vocabulary.actions,
        *manifest.videos,
    ):
        try:
            E.name(name)
        except ValueError as error:
            raise VqlaError(f"XML cannot hold the control character in {name!r}; rename it.") from error
    size = sum(counts.frames for counts in manifest.splits.values()) + manifest.unlabelled_frames
    task = E.task(E.name(manifest.name), E.size(str(size)), E.mode("annotation"), _labels(manifest.vocabulary))
    with target.file("annotations.xml").open("wb") as file, etree.xmlfile(file, encoding="utf-8") as xml:
        xml.write_declaration()
        with xml.element("annotations"):
            xml.write("\n", E.version("1.1"), E.meta(task), pretty_print=True)
            for id, (scene, _) in enumerate(target.scenes(unlabelled=True)):
                xml.write(_image(target, id, scene), pretty_print=True)
