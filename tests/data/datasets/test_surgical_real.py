"""The published counts and scores, on the real labels."""

import json
from collections import Counter

import pytest

from tests.data.building.sources import boxes, found, put, said, xml
from vqla_data import build_dataset
from vqla_data.questions.names import fold
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.metrics import average, mark, summarise

SEQUENCE = {
    "chole-a": ("v02,v04,v06", "grasper,bipolar,hook,scissors", 1845, 499),
    "chole-b": ("v01,v03", "grasper,scissors,clipper", 1461, 391),
    "chole-c": ("v08", "grasper,irrigator,specimenbag", 678, 486),
}


def blind_scores(datasets):
    blind, scores = Blind(), []
    for dataset in datasets:
        blind.learn(dataset.pairs("train"), dataset.frames())
    for dataset in datasets:
        pairs, frames = list(dataset.pairs("test")), dataset.frames()
        scores.append(summarise(mark(pairs, blind.predict(pairs, frames), frames)))
    return average(scores)


def sizes(dataset):
    return tuple(dataset.manifest.splits[split].pairs for split in ("train", "test"))


@pytest.fixture(scope="module")
def endovis18(real_data, tmp_path_factory):
    return build_dataset("endovis18", real_data / "endovis18-vqla", workspace=tmp_path_factory.mktemp("workspace"))


def test_the_real_sequence(real_data, workspace):
    source, datasets = real_data / "m2cai16-tool-locations", []
    for name, (train, tools, *expected) in SEQUENCE.items():
        datasets.append(
            build_dataset("m2cai", source, name, train=train.split(","), test=["v07", "v09"], tools=tools.split(","))
        )
        assert sizes(datasets[-1]) == tuple(expected)
    scores = blind_scores(datasets)
    assert (round(scores["accuracy"], 1), round(scores["miou"], 1)) == (48.6, 21.8)


def test_m2cai_is_counted_once_and_its_official_split_leaks(real_data, workspace):
    dataset = build_dataset("m2cai", real_data / "m2cai16-tool-locations")
    assert (len(dataset.frames()), len(boxes(dataset))) == (2281, 3277)
    assert "v01, v02, v03, v04, v06, v07, v08, v09" in found(dataset, "source-split-leaks")[0].message
    assert dataset.manifest.files_skipped["image without labels"] == 20


def test_endovis18_has_the_papers_pairs_and_floor(endovis18):
    assert sizes(endovis18) == (12741, 3930)
    assert len({pair.answer for pair in endovis18.pairs()}) == 26
    scores = blind_scores([endovis18])
    assert (round(scores["paper_accuracy"], 2), round(scores["paper_miou"], 2)) == (63.08, 73.80)


def test_only_the_three_bad_endovis18_frames_are_flagged(endovis18):
    flagged = {(finding.video, finding.frame) for finding in endovis18.findings() if finding.video}
    assert flagged == {("seq_14", 96), ("seq_4", 3), ("seq_9", 3)}


def test_the_templates_give_the_released_pairs(endovis18, real_data, workspace, tmp_path):
    for line in (real_data / "endovis18-extra/scenes.jsonl").read_text(encoding="utf-8").splitlines():
        scene = json.loads(line)
        objects = [(scene["organ"]["name"], *scene["organ"]["box"])]
        objects += [(tool["name"], *tool["box"], tool["state"]) for tool in scene["tools"]]
        put(
            tmp_path / f"xml/seq_{scene['seq']}/xml/frame{scene['frame']:03d}.xml",
            xml(*objects, size=None, tag="objects"),
        )
    ours, released = Counter(said(build_dataset("endovis18", tmp_path / "xml"))), Counter(said(endovis18))
    assert ours.total() == released.total()
    differing = list((ours - released).elements())
    assert len(differing) <= 20
    for *_, (x1, y1, x2, y2) in differing:
        assert min(abs((x1 + x2) / 2 - 640), abs((y1 + y2) / 2 - 512)) <= 1


def test_endovis18_masks_show_the_labelled_tools(endovis18, real_data, workspace):
    masks = build_dataset("endovis18", real_data / "endovis18-extra", images=real_data / "endovis18-vqla")
    labelled = {scene.frame.key: scene.objects for scene in endovis18.scenes()}
    overlaps = [
        max((item.box.iou(other.box) for other in labelled[scene.frame.key] if other.name == item.name), default=0)
        for scene in masks.scenes()
        for item in scene.objects
        if scene.frame.key in labelled and not item.doubt
    ]
    assert len(overlaps) > 50 and sum(overlap > 0.5 for overlap in overlaps) > 0.85 * len(overlaps)


def test_endovis17_training_boxes_equal_the_coco_files(real_data, workspace):
    expected = []
    for file in (real_data / "endovis17-coco/coco-annotations").glob("*.json"):
        coco = json.loads(file.read_bytes())
        videos = {image["id"]: image["file_name"].split("_")[0] for image in coco["images"]}
        names = {category["id"]: fold(category["name"]) for category in coco["categories"]}
        for item in coco["annotations"]:
            x, y, width, height = item["bbox"]
            expected.append((videos[item["image_id"]], names[item["category_id"]], (x, y, x + width, y + height)))
    dataset = build_dataset("endovis17", real_data / "endovis17")
    ours = [
        (fold(scene.frame.video), fold(item.name), item.box)
        for scene in dataset.scenes("train")
        for item in scene.objects
    ]
    assert len(ours) == 18 and sorted(ours) == sorted(expected)
    # Sequence 10's two needle drivers share one mask; sequence 9's tools are in pieces, beside stray pixels.
    assert [finding.video for finding in found(dataset, "needs-review")] == ["seq_10"]
    assert {(pair.video, pair.subject) for pair in dataset.pairs("test")} == {
        ("seq_9", name) for name in ("bipolar_forceps", "prograsp_forceps", "monopolar_curved_scissors")
    }


@pytest.mark.parametrize("layout", ["endovis17-cropped", "endovis17-coco"])
def test_the_prepared_endovis17_layouts_agree_with_the_raw_one(real_data, workspace, layout):
    dataset = build_dataset("endovis17", real_data / layout)
    assert boxes(dataset)[:3] == [
        ("bipolar_forceps", (9, 339, 811, 691)),
        ("prograsp_forceps", (704, 117, 1270, 358)),
        ("ultrasound_probe", (343, 392, 1272, 551)),
    ]
    assert "images/" in dataset.frames()["seq_1", 0].path


@pytest.mark.parametrize(("reader", "last"), [("voc", "Others"), ("endovis17", "ultrasound_probe")])
def test_scene_xml(real_data, workspace, reader, last):
    dataset = build_dataset(reader, real_data / "formats/scene-xml")
    assert [box for _, box in boxes(dataset)] == [(697, 109, 1276, 365), (1, 332, 817, 698), (336, 384, 1278, 558)]
    assert boxes(dataset)[-1][0] == last
    assert [(frame.width, frame.height) for frame in dataset.frames("unassigned").values()] == [(1280, 1024)]
