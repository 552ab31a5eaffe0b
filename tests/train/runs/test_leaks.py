"""One leak check, whichever way the same video comes back, and a model folder that tells of nobody."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageOps

from tests.data.audit.sources import SIZE, build, picture, write_frame, write_source
from tests.stored.make import TINY
from vqla_data import VqlaError, Workspace, build_dataset, open_dataset
from vqla_data.audit import pictures
from vqla_data.audit.leakage import video_groups
from vqla_data.audit.run import audit
from vqla_train import evaluate, run_sequence

pytestmark = pytest.mark.usefixtures("no_report", "workspace")
STORED = Path(__file__).parents[2] / "stored" / "version-1.zip"
VIDEOS = {"case4711": ["hook"] * 3, "case4712": ["hook"] * 3}
STRAIGHT, SWAPPED = {"train": "case4711", "test": "case4712"}, {"train": "case4712", "test": "case4711"}


@pytest.fixture
def source(tmp_path):
    return write_source(tmp_path / "Doe_Jane_1961-03-04", VIDEOS)


def learn(*names):
    return run_sequence(names, method="blind")


def alone(run, tmp_path, monkeypatch):
    """The run's model folder, for someone with another workspace."""
    monkeypatch.setenv("VQLA_WORKSPACE", str(tmp_path / "elsewhere"))
    return shutil.copytree(run / "model", tmp_path / "shared")


def assert_refused(model, name):
    with pytest.raises(VqlaError, match="trained on"):
        evaluate(model, [name])
    with pytest.raises(VqlaError, match=r"tested on|trained on"):
        run_sequence([name], start_from=model)


def table(folder, name, images, frames, train, test, extra=""):
    folder.mkdir()
    rows = [f"{video}_{n:06}.jpg,Where is hook located?,left-top,10,10,90,60\n" for video in VIDEOS for n in frames]
    (folder / "labels.csv").write_text("image,question,answer,x1,y1,x2,y2\n" + "".join(rows) + extra)
    return build_dataset("table", folder / "labels.csv", name, images=images, train=[train], test=[test])


def test_other_frames_of_the_same_videos(tmp_path, monkeypatch):
    images = write_source(tmp_path / "all", {video: ["hook"] * 30 for video in VIDEOS}) / "JPEGImages"
    march = table(tmp_path / "march", "march", images, [0, 1], **STRAIGHT)
    april = table(tmp_path / "april", "april", images, [20, 21], **SWAPPED)
    assert len(audit([march, april]).errors) == 2
    with pytest.raises(VqlaError, match="case4712 is in the test set of march"):
        learn("march", "april")
    model = alone(learn("march"), tmp_path, monkeypatch)
    table(tmp_path / "may", "may", images.rename(tmp_path / "moved"), [20, 21], **SWAPPED)
    assert_refused(model, "may")


@pytest.mark.parametrize("frames", [True, False])
def test_a_moved_source_is_still_scored_and_still_known(tmp_path, monkeypatch, frames):
    source = write_source(tmp_path / "source", VIDEOS, frames=frames)
    build(source, "first", **STRAIGHT)
    run = learn("first")
    before, moved = evaluate(run), source.rename(tmp_path / "archive")
    build(moved, "first", **STRAIGHT)
    assert evaluate(run) == before
    model = alone(run, tmp_path, monkeypatch)
    build(moved, "first", **STRAIGHT)
    assert evaluate(model) == before
    build(moved, "swapped", **SWAPPED)
    assert_refused(model, "swapped")


def copied(tmp_path, edit, suffix):
    """A dataset that tests on one frame of the first video, under another name."""
    other = write_source(tmp_path / "other", {"x1": ["hook"], "x2": ["hook"] * 4}, seed=100)
    write_frame(
        other, "x2_000050", edit(Image.open(next(tmp_path.glob("Doe*/*/case4711_000001.jpg")))), ["hook"], suffix
    )
    return build(other, "copy", train="x1", test="x2")


def test_a_mirrored_png_is_known_from_the_model_alone(source, tmp_path, monkeypatch):
    build(source, "first", **STRAIGHT)
    model = alone(learn("first"), tmp_path, monkeypatch)
    copied(tmp_path, ImageOps.mirror, ".png")
    assert_refused(model, "copy")


def test_a_copy_that_was_encoded_again_is_found_where_the_pictures_are(source, tmp_path):
    datasets = build(source, "first", **STRAIGHT), copied(tmp_path, lambda i: ImageOps.mirror(i).reduce(2), ".jpg")
    with pytest.raises(VqlaError, match="same picture"):
        learn("first", "copy")
    assert_refused(learn("first"), "copy")
    groups = video_groups(datasets)
    assert groups["first", "case4711"] == groups["copy", "x2"] and len(set(groups.values())) == 3


def test_blank_frames_and_title_cards_raise_no_alarm(tmp_path, monkeypatch):
    title = picture(999)
    ImageDraw.Draw(title).text((100, 80), "NO SIGNAL", font_size=30)

    def hospital(name, seed, **split):
        folder = write_source(tmp_path / name, VIDEOS, seed)
        for video in VIDEOS:
            for number, colour in enumerate(["black"] * 5 + ["white"], 10):
                write_frame(folder, f"{video}_{number:06}", Image.new("RGB", SIZE, colour), ["hook"])
            write_frame(folder, f"{video}_000020", title, [])
        return build(folder, name, **split)

    assert audit([hospital("lyon", 0, **STRAIGHT), hospital("bern", 100, **SWAPPED)]).errors == []
    assert list(evaluate(learn("lyon"), ["bern"]).final.datasets) == ["bern"]


def test_other_data_under_a_stages_name_is_not_taken_for_it(source, tmp_path, monkeypatch):
    build(source, "first", **STRAIGHT)
    model = alone(learn("first"), tmp_path, monkeypatch)
    build(write_source(tmp_path / "other", {"v01": ["hook"], "v02": ["hook"]}, 100), "first")
    with pytest.raises(VqlaError, match=r"first|None of"):
        evaluate(model)


def test_each_picture_is_decoded_once_and_again_when_it_changes(source, monkeypatch):
    datasets = [build(source, name, **STRAIGHT) for name in "ab"]
    decoded, decode = [], pictures.decode
    monkeypatch.setattr(pictures, "decode", lambda path, crop: decoded.append(path) or decode(path, crop))
    assert not audit(datasets).errors and not audit(datasets).errors
    assert len(decoded) == 6
    Image.open(source / "JPEGImages/case4711_000000.jpg").save(source / "JPEGImages/case4712_000000.jpg")
    assert audit(datasets).errors and len(decoded) == 7
    Workspace().thumbnails.write_bytes(b"damaged" * 100)
    assert audit(datasets).errors


def test_the_model_folder_tells_of_no_patient(source, tmp_path):
    extra = "case4711_000000.jpg,Is Mrs Roe bleeding?,left-top,123,45,167,89\n"
    dataset = table(source / "Roe", "first", source / "JPEGImages", range(3), **STRAIGHT, extra=extra)
    text = "".join(file.read_text() for file in (learn("first") / "model").iterdir()).lower()
    assert "where is hook" in text
    assert not [word for word in ("doe", "roe", "case4711", "bleeding", f'"{round(123 / 320 * 1e4)}"') if word in text]
    assert hashlib.sha256(repr((dataset.manifest.collection, "case4711")).encode()).hexdigest()[:16] not in text


def test_a_version_1_run_keeps_its_protection_and_loses_its_name_digests(workspace):
    shutil.unpack_archive(STORED, workspace.root)
    run, frames = workspace.run("blind"), workspace.raw("frames")
    build_dataset("m2cai", frames, "swapped", train=["v03"], test=["v01"])
    build_dataset("voc", frames, "other reader", train=["v03"], test=["v01"])
    assert_refused(run, "swapped")
    assert_refused(run, "other reader")
    build_dataset("voc", frames, "third", train=["v02"], test=["v03"])
    old = json.loads((run / "model/model.json").read_bytes())["history"]
    new = (run_sequence(["third"], start_from=run) / "model/model.json").read_text()
    assert not [word for word in (*old["trained_videos"], *old["test_videos"], "m2cai") if word in new]
    assert open_dataset("first").manifest.format_version == 1


@pytest.mark.parametrize("method", ["analytic", "er"])
def test_no_learner_keeps_a_name_from_a_path_or_a_one_off_question(source, workspace, method):
    shutil.unpack_archive(STORED, source / "stored")
    backbone = (source / "stored/raw/backbone").rename(source / "Roe_backbone")
    extra = "case4711_000000.jpg,Is Mrs Roe bleeding?,left-top,123,45,167,89\n"
    table(source / "Roe", "first", source / "JPEGImages", range(3), **STRAIGHT, extra=extra)
    own = {"units": 8} if method == "analytic" else TINY | {"tokenizer": str(backbone), "memory": 2}
    run = run_sequence(["first"], own | {"method": method, "backbone": str(backbone)})
    content = b"".join(file.name.encode() + file.read_bytes() for file in (run / "model").rglob("*.*")).lower()
    assert not [word for word in (b"doe_jane", b"roe_backbone", b"case4711", b"bleeding") if word in content]
    assert evaluate(run / "model").final.average
