"""The exports for trainers, and the reader of conversations."""

import json

import pytest

from tests.data.formats.files import errors, picture, put
from vqla_data import VqlaError, build_dataset
from vqla_data.export import export_dataset
from vqla_data.questions.names import fold
from vqla_data.questions.templates import question_key
from vqla_data.scoring.external import score_file

pytestmark = pytest.mark.usefixtures("workspace")


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_swift_has_a_name_and_a_box_in_pixels_for_each_placeholder(surgery, tmp_path):
    export_dataset(surgery, "swift", tmp_path / "out")
    for split in ("train", "test"):
        for record, pair in zip(lines(tmp_path / f"out/{split}.jsonl"), surgery.pairs(split), strict=True):
            text = "".join(message["content"] for message in record["messages"])
            assert record["objects"]["bbox"] == ([list(pair.box)] if pair.box else [])
            assert text.count("<bbox>") == text.count("<ref-object>") == len(record["objects"]["ref"]) == bool(pair.box)
            assert text.count("<image>") == 1 and "_" not in text
            assert (tmp_path / "out" / record["images"][0]).is_file()


def test_llama_factorys_replies_score_100_and_its_files_are_declared(surgery, tmp_path):
    done = export_dataset(surgery, "llama-factory", tmp_path / "out", boxes="qwen2.5-vl")
    entry = json.loads((tmp_path / "out/dataset_info.json").read_bytes())["one_test"]
    records = lines(tmp_path / "out" / entry["file_name"])
    turns = [record[entry["columns"]["messages"]] for record in records]
    assert {turn[1][entry["tags"]["role_tag"]] for turn in turns} == {entry["tags"]["assistant_tag"]}
    replies = [{"id": record["id"], "predict": record["messages"][1]["content"]} for record in records]
    scores = score_file(surgery, put(tmp_path / "p.json", replies), boxes="qwen2.5-vl").scores
    assert scores["accuracy"] == scores["grounded_accuracy"] == 100
    assert f"image_max_pixels to {1280 * 1024}" in done.notes[-1]


def test_trl_opens_with_datasets(surgery, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    export_dataset(surgery, "trl", tmp_path / "out", boxes="gemini")
    loaded = datasets.load_dataset("imagefolder", data_dir=str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert {split: len(rows) for split, rows in loaded.items()} == {
        split: len(list(surgery.pairs(split))) for split in ("train", "test")
    }
    row = loaded["train"][0]
    assert [image.size for image in row["images"]] == [(854, 480)]
    assert [part["type"] for part in row["messages"][0]["content"]] == ["image", "text"]


@pytest.mark.parametrize(
    ("format", "boxes"), [("swift", None), ("swift", "paligemma"), ("llama-factory", "qwen3-vl"), ("trl", "llava")]
)
def test_an_export_reads_back(surgery, tmp_path, format, boxes):
    export_dataset(surgery, format, tmp_path / "out", boxes=boxes)
    back = build_dataset("conversations", tmp_path / "out", boxes=boxes)

    def said(dataset):
        return sorted((p.split, p.frame, question_key(p.question), fold(p.answer)) for p in dataset.pairs())

    def corners(dataset):
        return [sorted(p.box[corner] for p in dataset.pairs() if p.box) for corner in range(4)]

    assert said(back) == said(surgery)
    assert corners(back) == [pytest.approx(values, abs=1.3) for values in corners(surgery)]


def chat(question, answer, image="frames\\seq1_frame015.jpg"):
    return {"image": image, "conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]}


def source(folder, records, name="chats.json"):
    picture(folder / "frames/seq1_frame015.jpg")
    return put(folder / name, records).parent


def test_questions_come_out_of_their_prompts_and_classes_out_of_sentences(tmp_path):
    records = [
        chat("What is the tool in the left bottom? Answer the question with a single phrase.", "bipolar-forceps"),
        chat("<image>\nYou are a surgeon. What is the tool in the right top?", "The tool is a bipolar forceps."),
        chat("Where is bipolar forceps located?", "In the upper right. [120, 10, 180, 40]"),
        chat("What is the state of bipolar forceps?", "It is hard to say from one frame."),
        chat("Describe the scene.", "A kidney lies open [in part]. Two tools work on it."),
    ]
    put(tmp_path / "s/dataset_info.json", {"a": {"file_name": "chats.json"}})
    dataset = build_dataset("conversations", source(tmp_path / "s", "\n".join(map(json.dumps, records))))
    assert [(p.key, p.type, p.question, p.answer, p.box) for p in dataset.pairs()] == [
        (("seq_1", 15), *pair)
        for pair in [
            ("tool", "What is the tool in the left bottom?", "bipolar-forceps", None),
            ("tool", "What is the tool in the right top?", "bipolar-forceps", None),
            ("location", "Where is bipolar forceps located?", "right-top", (120, 10, 180, 40)),
            ("other", "What is the state of bipolar forceps?", "It is hard to say from one frame.", None),
            ("other", "Describe the scene.", "A kidney lies open [in part]. Two tools work on it.", None),
        ]
    ]


def test_boxes_of_unknown_scale_stop_the_build(tmp_path):
    folder = source(tmp_path / "s", [chat("Which tool?", "hook [0.1, 0.3, 0.5, 0.7]")])
    with pytest.raises(VqlaError, match="--boxes llava or --boxes fractions"):
        build_dataset("conversations", folder)
    assert [pair.box for pair in build_dataset("conversations", folder, boxes="fractions").pairs()] == [
        (20, 30, 100, 70)
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"image": ["a.jpg", "b.jpg"]}, "2 pictures"),
        ({"conversations": [{"from": "human", "value": "Why?"}]}, "not questions with replies"),
        ({"conversations": "Why?"}, "conversations"),
    ],
)
def test_a_bad_record_is_named_by_its_line(tmp_path, change, said):
    text = "\n".join(map(json.dumps, [chat("Why?", "So"), chat("Why?", "So") | change]))
    (finding,) = errors("conversations", source(tmp_path / "s", text, "chats.jsonl"))
    assert finding.line == 2 and said in finding.message


def test_a_trainers_placeholder_in_a_question_is_refused(tmp_path):
    dataset = build_dataset("conversations", source(tmp_path / "s", [chat("What does <video> show?", "a hook")]))
    with pytest.raises(VqlaError, match="special token"):
        export_dataset(dataset, "swift", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_boxes_that_never_pass_1000_on_larger_frames_are_in_doubt(tmp_path):
    records = [chat(f"Which is tool {n}?", "hook [100, 200, 900, 1000]") for n in range(20)]
    picture(tmp_path / "s/frames/seq1_frame015.jpg", (1280, 1024))
    with pytest.raises(VqlaError, match="no box passes 1000"):
        build_dataset("conversations", put(tmp_path / "s/chats.json", records).parent)
