import json
import random

import h5py
import numpy as np
import openpyxl
import pytest
from PIL import Image
from pycocotools.coco import COCO

from tests.data.formats.files import picture, put
from vqla_data import VqlaError, build_dataset
from vqla_data.export import export_dataset
from vqla_data.features.file import Row, write_features
from vqla_data.features.fingerprints import Fingerprints
from vqla_data.features.recipe import RESNET18, Recipe
from vqla_data.features.store import feature_path
from vqla_data.formats.target import Target
from vqla_data.images import load_image
from vqla_data.schema import Box
from vqla_data.source.aliases import aliases_for

pytestmark = pytest.mark.usefixtures("workspace")
VIDEOS = {"train": ["seq_1", "hernie é"], "val": ["12"], "test": ["a test"]}


def source(folder, images=True, **flags):
    draw, rows = random.Random(0), ["image,video,label,action,x1,y1,x2,y2,width,height"]
    exif = Image.Exif()
    exif[0x0112] = 6
    for video in (video for videos in VIDEOS.values() for video in videos):
        if images:
            picture(folder / video / "frame066.jpg", (100, 200), exif=exif)
        for name, action in (("kidney", ""), ("hook", "Cutting"), ("<b>pince é", "Idle"), ("hook", "")):
            x, y = draw.uniform(0, 150), draw.uniform(0, 60)
            rows.append(
                f"{video}/frame066.jpg,{video},{name},{action},{x:.3f},{y:.5f},{x + 33.3:.2f},{y + 30:.1f},200,100"
            )
    return build_dataset("table", put(folder / "a.csv", "\n".join(rows)).parent, "first", **VIDEOS, **flags)


def said(dataset):
    return sorted((p.key, p.split, p.type, p.question, p.answer, p.box) for p in dataset.pairs())


def drawn(dataset):
    return sorted((s.frame.key, s.split, o.name, o.kind, o.box) for s in dataset.scenes() for o in s.objects)


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize("format", ["vqla", "voc", "coco", "yolo", "cvat", "table"])
def test_round_trips_are_exact(tmp_path, format, images):
    first = source(tmp_path / "s", images)
    export_dataset(first, format, tmp_path / "out")
    back = build_dataset(format, tmp_path / "out")
    assert len(drawn(first)) == 16
    assert drawn(back) == drawn(first)
    assert format == "yolo" or said(back) == said(first)
    assert back.manifest.missing_frames == (0 if images else 4)
    for key, frame in back.frames().items() if images else ():
        as_stored = np.asarray(Image.open(back.image_path(frame)))
        assert np.array_equal(as_stored, load_image(first.image_path(first.frames()[key])))


@pytest.mark.parametrize("format", ["coco", "table"])
def test_questions_that_were_not_asked_do_not_come_back(tmp_path, format):
    first = source(tmp_path / "s", tools=["hook"])
    export_dataset(first, format, tmp_path / "out")
    assert said(build_dataset(format, tmp_path / "out")) == said(first)


@pytest.mark.parametrize(("size", "words"), [((30, 30), "is now 30×30"), (None, "cannot be read")])
def test_a_picture_that_changed_stops_the_export(tmp_path, size, words):
    dataset, path = source(tmp_path / "s"), tmp_path / "s/12/frame066.jpg"
    picture(path, size) if size else put(path, "broken")
    with pytest.raises(VqlaError, match=words):
        export_dataset(dataset, "coco", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_cropped_frame_is_written_cropped(tmp_path):
    dataset = source(tmp_path / "s")
    frame = dataset.frames()["12", 66].model_copy(update={"crop": Box(90, 10, 150, 50), "width": 60, "height": 40})
    with Target(dataset, tmp_path / "out") as target:
        name = target.image(frame, "a")
    assert np.array_equal(load_image(tmp_path / "out" / name), load_image(dataset.image_path(frame))[10:50, 90:150])


@pytest.fixture
def datasets(monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)  # or it reports each load to the hub
    return datasets


def test_other_libraries_load_the_exports(tmp_path, datasets):
    dataset = source(tmp_path / "s")
    loaded = COCO(export_dataset(dataset, "coco", tmp_path / "a.json").path)
    assert (len(loaded.getAnnIds()), len(loaded.dataset["qa_pairs"])) == (16, len(said(dataset)))
    out = export_dataset(dataset, "hf", tmp_path / "hf").path
    splits = datasets.load_dataset("imagefolder", data_dir=str(out), cache_dir=str(tmp_path / "cache"))
    assert splits.num_rows == {"train": 18, "validation": 9, "test": 9}
    row, pair = splits["test"][0], next(dataset.pairs("test"))
    assert (row["image"].size, row["answer"], row["box"]) == ((200, 100), pair.answer, list(pair.box))


def test_hf_loads_where_one_split_has_no_boxes(tmp_path, datasets):
    (folder := tmp_path / "s").mkdir()
    for video in ("case1", "case2"):
        Image.new("RGB", (200, 100)).save(folder / f"{video}_1.png")
    rows = "case1_1.png,Where is hook located?,left-top,1,1,30,30\ncase2_1.png,Is there smoke?,no,,,,\n"
    (folder / "q.csv").write_text(f"image,question,answer,x1,y1,x2,y2\n{rows}", encoding="utf-8")
    out = export_dataset(build_dataset("table", folder, train=["case1"], test=["case2"]), "hf", tmp_path / "hf").path
    splits = datasets.load_dataset("imagefolder", data_dir=str(out), cache_dir=str(tmp_path / "cache"))
    assert (splits["train"][0]["box"], splits["test"][0]["box"]) == ([1, 1, 30, 30], [0, 0, 0, 0])


def test_vqla_holds_the_features(tmp_path, monkeypatch):
    monkeypatch.setattr(Recipe, "revision", lambda *_, **__: None)
    dataset = source(tmp_path / "s")
    values = np.random.default_rng(0).normal(size=(2, 25, 512)).astype(np.float16)
    rows = [Row(*row) for row, *_ in Fingerprints(dataset).pictures(dataset.frames("train").values(), [])]
    with write_features(feature_path(dataset, RESNET18, "train"), RESNET18, "r", (5, 5), 2) as writer:
        writer.append(rows, features=values)
    done = export_dataset(dataset, "vqla", tmp_path / "out")
    out, alias = done.path, aliases_for(dataset.manifest.videos, dataset.workspace)
    for row, expected in zip(rows, values, strict=True):
        with h5py.File(out / alias.get(row.video, row.video) / "vqla/img_features/5x5/frame066.hdf5") as file:
            assert np.array_equal(file["visual_features"], expected)


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "'=2", "@a|<script>", "-x, or y"]
    rows = ""
    for text in texts:
        guard = "'" if text.startswith("'") else ""
        rows += f'v1_frame1.png,"{guard}{text}",yes,1,2,30,40,200,100\n'
    put(tmp_path / "s/a.csv", "image,question,answer,x1,y1,x2,y2,width,height\n" + rows)
    dataset = build_dataset("table", tmp_path / "s")
    for name in ("a.csv", "a.xlsx"):
        path = export_dataset(dataset, "table", tmp_path / name).path
        assert [pair.question for pair in build_dataset("table", path, name).pairs()] == texts
    assert ",'=1+1," in (tmp_path / "a.csv").read_text(encoding="utf-8")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["H2"].data_type == "s"
    with pytest.raises(VqlaError, match="<script>"):
        export_dataset(dataset, "vqla", tmp_path / "out")
    assert not list(tmp_path.glob("*out*"))


def test_only_an_unchanged_export_is_replaced(tmp_path, workspace):
    dataset, out = source(tmp_path / "s"), tmp_path / "out"
    export_dataset(dataset, "yolo", out)
    export_dataset(dataset, "coco", out)
    assert not (out / "data.yaml").exists()
    notes = put(out / "images/notes.txt", "mine")
    for place in (out, notes, tmp_path, tmp_path / "s/new", workspace.root, dataset.folder / "qa.jsonl"):
        for format in ("jsonl", "coco"):
            with pytest.raises(VqlaError, match="--out"):
                export_dataset(dataset, format, place)
    assert notes.read_bytes() == b"mine"


def test_the_command(tmp_path, cli):
    source(tmp_path / "s", images=False)
    result = cli("vqla-data", "export", "first", "--format", "jsonl", "--out", tmp_path / "a.jsonl")
    assert (result.returncode, "drops" in result.stdout) == (0, True)
    first = json.loads((tmp_path / "a.jsonl").read_bytes().splitlines()[0])
    assert list(first) == ["id", "video", "frame", "split", "type", "question", "answer", "box"]
    assert cli("vqla-data", "export", "first", "--format", "cocoa", "--out", tmp_path / "b").returncode == 2
