"""What holds for every export format."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.data.formats.files import put
from tests.data.formats.labelled import PATIENT, labelled, with_metadata
from vqla_data import build_dataset
from vqla_data.export import EXPORT_FORMATS, export_dataset, get_writer
from vqla_data.formats.metadata import without_metadata
from vqla_data.formats.target import EXTRAS
from vqla_data.images import IMAGE_SUFFIXES, load_image
from vqla_data.readers import FORMATS
from vqla_data.scoring.external import score_file

pytestmark = pytest.mark.usefixtures("workspace")


def files(path):
    return [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]


def names_the_patient(path):
    return any(b"Doe" in bytes(file.relative_to(path)) + file.read_bytes() for file in files(path))


def extras(dataset):
    found = {name: [] for name in EXTRAS}
    for scene in sorted(dataset.scenes(), key=lambda scene: scene.frame.key):
        found["boxless"] += [(item.name, item.kind) for item in scene.objects if not item.box]
        for field in ("target", "also", "track"):
            found[field] += [getattr(item, field) for item in scene.objects if item.box]
        for field, value in (("tags", scene.tags), ("time", scene.frame.time), ("complete", scene.complete)):
            found[field].append(value)
    return found


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_an_export_names_no_patient_and_loses_nothing_in_silence(tmp_path, format):
    first, writer = labelled(tmp_path / "s"), get_writer(format)
    done = export_dataset(first, format, tmp_path / "out")
    assert (done.frames, done.pairs) == (3, len(list(first.pairs())))
    assert not names_the_patient(done.path)

    pictures = [file for file in files(done.path) if file.suffix in IMAGE_SUFFIXES]
    assert len(pictures) == done.images == (0 if format == "jsonl" else 3)
    upright = {load_image(first.image_path(frame)).tobytes() for frame in first.frames().values()}
    assert all(np.asarray(Image.open(file)).tobytes() in upright for file in pictures)

    assert {name for name, (phrase, _) in EXTRAS.items() if phrase not in done.left_out} == set(writer.carries)
    if format in FORMATS:
        back = build_dataset(format, done.path, "back")
        assert back.manifest.videos == first.manifest.videos
        for name in writer.carries:
            assert extras(back)[name] == extras(first)[name]


@pytest.mark.parametrize("format", ["coco", "table"])
def test_pairs_of_every_type_come_back(tmp_path, format):
    def said(dataset):
        return sorted((pair.id, pair.type, pair.question, pair.answer, pair.box or ()) for pair in dataset.pairs())

    first = labelled(tmp_path / "s")
    assert {pair.type for pair in first.pairs()} >= {"anatomy", "target", "phase", "object"}
    assert said(build_dataset(format, export_dataset(first, format, tmp_path / "out").path, "back")) == said(first)


def test_aliases_hide_names_from_other_workspaces_and_keep_parts_together(tmp_path):
    first = labelled(tmp_path / "s")
    out = export_dataset(first, "voc", tmp_path / "out").path
    elsewhere = build_dataset("voc", out, workspace=tmp_path / "other").manifest.videos
    alias = max(elsewhere).removesuffix("_part2")
    assert elsewhere == {"case2": "test", f"{alias}_part1": "train", f"{alias}_part2": "train"}
    assert names_the_patient(export_dataset(first, "voc", tmp_path / "named", keep_names=True).path)


def test_predictions_under_exported_ids_are_scored(tmp_path):
    dataset = labelled(tmp_path / "s")
    rows = map(json.loads, export_dataset(dataset, "jsonl", tmp_path / "a.jsonl").path.read_bytes().splitlines())
    lines = [json.dumps({key: row[key] for key in ("id", "answer", "box")}) for row in rows if row["split"] == "train"]
    marks = score_file(dataset, put(tmp_path / "p.jsonl", "\n".join(lines)), "train").marks
    assert len(marks) == len(lines) == len(list(dataset.pairs("train")))


@pytest.mark.parametrize(
    ("name", "options"), [("a.jpg", {}), ("a.jpg", {"progressive": True}), ("a.png", {}), ("a.webp", {})]
)
def test_metadata_goes_and_the_compressed_pixels_stay(tmp_path, name, options):
    data = with_metadata(tmp_path / name, **options).read_bytes()
    stripped = without_metadata(data)
    assert data.count(PATIENT.encode()) > 2
    assert PATIENT.encode() not in stripped
    assert stripped[-60:-20] in data
    assert np.array_equal(load_image(put(tmp_path / f"b{name}", stripped)), load_image(tmp_path / name))
    assert without_metadata(data[: len(data) // 2]) is None
