import gzip
import json

import pytest
from PIL import Image

from tests.data.datasets.open_ended import HEADER, write_nextqa, write_official
from vqla_data import VqlaError, build_dataset
from vqla_data.datasets import nextqa_setting, vqa_v2_setting

TRAIN = [
    (10, 1, "what color is the", "What color is the hot dog?", ["red"] * 7 + ["Tan", "tan", "brown"]),
    (20, 2, "why", "Why is it dark?", ["night"] * 10),
    (11, 1, "is it", "Is it tasty?", ["yes"] * 10),
]
VAL = [(30, 3, "how many", "How many zebras?", ["2"] * 10)]


@pytest.fixture
def official(tmp_path, workspace):
    write_official(tmp_path / "raw", "train2014", TRAIN)
    write_official(tmp_path / "raw", "val2014", VAL)
    return tmp_path / "raw"


def codes(dataset):
    return {finding.code for finding in dataset.findings()}


def test_official_files_are_joined_and_grouped_by_a_stated_substitute(official):
    (official / "val2014").mkdir()
    Image.new("RGB", (50, 40)).save(official / "val2014/COCO_val2014_000000000003.jpg")
    dataset = build_dataset("vqa-v2", official)
    pairs = {pair.id: pair for pair in dataset.pairs()}
    assert {id: (p.video, p.split, p.type, p.subject) for id, p in pairs.items()} == {
        "10": ("1", "train", "color", "hot dog"),
        "11": ("1", "train", "judge", "hot dog"),
        "20": ("2", "train", "causal", None),
        "30": ("3", "test", "count", "zebra"),
    }
    assert (pairs["10"].answer, pairs["10"].answers) == ("red", {"red": 1, "Tan": 0.6, "brown": 0.3})
    assert (pairs["10"].group, pairs["30"].group) == (1, 2) and pairs["20"].group in range(1, 6)
    assert dataset.image_path(dataset.frames()["3", 0]).name == "COCO_val2014_000000000003.jpg"
    assert "object-groups-substituted" in codes(dataset)


def test_the_authors_map_gives_the_groups_and_leaves_images_out(official):
    categories = {"COCO_train2014_000000000001": 17, "COCO_train2014_000000000002": 84, "COCO_val2014_000000000003": 3}
    (official / "ImgId_cate_map.json.gz").write_bytes(gzip.compress(json.dumps(categories).encode("utf-8-sig")))
    dataset = build_dataset("vqa-v2", official)
    assert [(p.id, p.subject, p.group) for p in dataset.pairs()] == [
        ("10", "cat", 5),
        ("11", "cat", 5),
        ("30", "car", 3),
    ]
    assert "image-ungrouped" in codes(dataset) and "object-groups-substituted" not in codes(dataset)


def test_a_question_in_two_partition_files_counts_in_both_skills(official):
    entry = {
        "question_id": 7,
        "img_id": "COCO_val2014_000000000009",
        "sent": "Is he?",
        "answers": [{"answer": "no"}] * 10,
    }
    for skill in ("judge", "action"):
        (official / f"karpathy_val_q_{skill}.json").write_text(json.dumps([entry]), encoding="utf-8")
    pairs = list(build_dataset("vqa-v2", official).pairs())
    assert [(p.id, p.type, p.split) for p in pairs] == [("7", "action", "val"), ("7:judge", "judge", "val")]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:-20].encode(), "does not parse"),
        (lambda text: text.replace("how many", "how mny").encode(), "Did you mean 'how many'"),
        (lambda text: text.replace('"image_id": 3', '"image_id": 1').encode(), "image 1 is in"),
        (lambda text: text.replace('"question_id": 30', '"question_id": 31').encode(), "have no annotation"),
        (lambda text: text.replace('"answers"', '"others"').encode(), "entry 1: answers"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: b"[" * 1_000_000, "nested over the limit"),
    ],
)
def test_bad_annotations_are_refused_by_cause(official, change, said):
    file = official / "v2_mscoco_val2014_annotations.json"
    file.write_bytes(change(file.read_text(encoding="utf-8")))
    with pytest.raises(VqlaError, match=said):
        build_dataset("vqa-v2", official)


def test_the_test_counts_of_table_1(real_data, workspace):
    assert build_dataset("vqa-v2", real_data / "vqacl/vqacl_partition").manifest.splits["test"].types == {
        "location": 611, "commonsense": 1100, "count": 2658, "action": 1373, "color": 2192, "type": 1089,
        "subcategory": 1416, "causal": 200,
    }  # fmt: skip


def test_skills_and_groups_are_the_authors(real_data):
    def derived(name):
        return json.loads((real_data / f"vqacl/derived/vqa_v2_{name}.json").read_bytes())

    tasks = derived("question_type_to_task")
    assert list(vqa_v2_setting.SKILLS) == tasks["task_order"]
    assert {
        type: skill for skill, types in tasks["question_types"].items() for type in types
    } == vqa_v2_setting.SKILL_OF
    assert [sorted(group) for group in vqa_v2_setting.GROUPS] == list(derived("object_groups").values())


def test_the_24_counts_of_table_2(real_data, workspace):
    splits = build_dataset("nextqa", real_data / "vqacl/nextoe").manifest.splits
    assert {split: [splits[split].types[skill] for skill in nextqa_setting.SKILLS] for split in splits} == {
        "train": [13552, 5685, 4797, 1942, 2928, 1378, 2549, 4400],
        "val": [1928, 895, 663, 295, 277, 192, 356, 683],
        "test": [3333, 1399, 1165, 482, 495, 365, 672, 1174],
    }


@pytest.fixture
def nextoe(tmp_path, workspace):
    write_nextqa(
        tmp_path / "raw", "train", [("01", "why is the baby seat red", "paint", 0, "CW"), ("01", "who", "man", 0, "TP")]
    )
    write_nextqa(tmp_path / "raw", "test", [("2", "how many dogs are there", "two", 4, "DC")])
    (tmp_path / "raw/add_reference_answer_test.json").write_text('{"2": {"4": "three"}}', encoding="utf-8")
    return tmp_path / "raw"


def test_nextqa_keeps_repeated_ids_second_references_and_videos(nextoe):
    (nextoe / "1164").mkdir()
    (nextoe / "1164/2.mp4").touch()
    dataset = build_dataset("nextqa", nextoe)
    assert [(p.id, p.split, p.type, p.subject, p.group, p.answers) for p in dataset.pairs()] == [
        ("2:4", "test", "DC", "dog", 5, {"two": 1, "three": 1}),
        ("01:0", "train", "CW", "baby seat", 5, None),
        ("01:0:3", "train", "TP", "baby seat", 5, None),
    ]
    assert dataset.frames()["2", 0].path == "1164/2.mp4"
    assert {"question-id-repeated", "object-groups-substituted"} <= codes(dataset)


def test_nextqa_saved_by_a_spreadsheet_is_the_same(nextoe):
    clean = list(build_dataset("nextqa", nextoe).pairs("test"))
    text = (
        f"Test\r\n\r\n{HEADER.upper().replace(',', ';')}\r\n2;100;640;360; how many dogs are there;two;4;dc\r\n;;;;;;;"
    )
    (nextoe / "test.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert list(build_dataset("nextqa", nextoe).pairs("test")) == [clean[0].model_copy(update={"line": 4})]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{HEADER},a0\n2,1,9,9,why,0,0,CW,x", "numbers of options"),
        (f"{HEADER}\n2,1,9,9,why,so,0,XX", "no question type"),
        (f"{HEADER}\n01,1,9,9,why,so,7,CW", "also in test.csv"),
        ("video,question\n2,why", "no row has the headings"),
    ],
)
def test_bad_nextqa_files_are_refused_by_cause(nextoe, text, said):
    (nextoe / "test.csv").write_text(text, encoding="utf-8")
    with pytest.raises(VqlaError, match=said):
        build_dataset("nextqa", nextoe)
