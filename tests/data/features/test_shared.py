import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.data.features.helpers import assert_current, build, plain, repaint, stored
from tools.benchmarks.extract_frames import write_frames
from vqla_data import VqlaError, open_dataset
from vqla_data.features import budget, upkeep, worker
from vqla_data.features.backbone import Backbone
from vqla_data.features.extract import IncompleteFeatures, extract_features, frame_features
from vqla_data.features.file import FeatureFile, Row, write_features
from vqla_data.features.packing import as_stored, pack, unpack
from vqla_data.features.recipe import DINOV2_SMALL, RESNET18
from vqla_data.features.store import feature_path, open_features
from vqla_data.images import load_image


def with_values(workspace):
    return [file for file in map(FeatureFile, workspace.root.glob("features/**/*.h5")) if file.holds_values]


def held(workspace):
    """The fingerprint of every row of values on the disk."""
    return sorted(fingerprint for file in with_values(workspace) for fingerprint in file.fingerprints)


@pytest.mark.parametrize("tokens", [1, 7, 12, 448])
def test_packing_errs_by_at_most_half_a_step(tokens):
    random = np.random.default_rng(tokens)
    values = (random.normal(size=(3, tokens, 6)) * [0, 1e-6, 0.1, 1, 20, 9000] + 2).astype(np.float16)
    found = unpack(**pack(torch.from_numpy(values)), tokens=tokens).numpy()
    exact = values.astype(float)
    allowed = np.ptp(exact, axis=1, keepdims=True) / 30 + np.abs(exact).max(1, keepdims=True) / 500
    assert found.dtype == np.float16
    assert (np.abs(found - exact) <= allowed).all()


def test_a_frame_of_dinov2_takes_what_is_announced_and_under_300_kb(tmp_path):
    shape = (448, 1152)
    with write_features(tmp_path / "part.h5", DINOV2_SMALL, "r", (16, 28), 4, shape) as writer:
        arrays = as_stored(torch.randn(4, *shape).half(), DINOV2_SMALL.packs(shape))
        writer.append([Row("v", frame, "f", "i") for frame in range(4)], **arrays)
    size = (tmp_path / "part.h5").stat().st_size / 4
    assert size == pytest.approx(budget.frame_bytes(DINOV2_SMALL, shape), rel=0.01)
    assert size < 300_000


def test_the_names_of_format_1_stay():
    assert (RESNET18.name, DINOV2_SMALL.name) == ("resnet-18-5x5-a4645145", "dinov2-small-16x28-4ef32b10")


def test_embed_gives_the_packed_values(dataset, recipe, packing):
    extract_features([dataset], recipe)
    pictures = [load_image(dataset.image_path(frame)) for frame in dataset.frames("train").values()]
    rounded, exact = (Backbone(one).embed(pictures).numpy() for one in (recipe, plain(recipe)))
    assert (stored(dataset, recipe) == rounded).mean() > 0.95 > (rounded == exact).mean()


def test_a_picture_is_stored_once_and_a_new_one_rewrites_no_other(frames, workspace, recipe):
    shutil.copy(frames[0], frames[1])
    first, second = build(frames, "a"), build(frames, "b", ["v02"])
    assert [report.computed for report in extract_features([first, second], recipe)] == [14, 0]
    before = {file.path: file.path.stat().st_mtime_ns for file in with_values(workspace)}
    assert len(held(workspace)) == 14
    repaint(frames[1])
    assert extract_features([first], recipe)[0].computed == 1
    assert before.items() < {file.path: file.path.stat().st_mtime_ns for file in with_values(workspace)}.items()
    assert len(held(workspace)) == 15
    assert_current(first, recipe)


@pytest.mark.parametrize("form", [plain, lambda recipe: recipe])
def test_features_of_a_redacted_picture_leave_the_disk(dataset, frames, workspace, recipe, form):
    extract_features([dataset], form(recipe))
    old = open_features(dataset, recipe, "train").fingerprints[0]
    repaint(frames[0])
    extract_features([dataset], form(recipe))
    assert old not in held(workspace)
    assert len(held(workspace)) == 15


def test_plain_files_stay_until_they_change_or_are_converted(dataset, frames, workspace, recipe, packing):
    extract_features([dataset], plain(recipe))
    assert not (workspace.root / "features/@shared").exists()
    exact = {split: stored(dataset, recipe, split) for split in ("train", "test")}
    assert extract_features([dataset], recipe)[0].computed == 0
    np.testing.assert_array_equal(stored(dataset, recipe), exact["train"])
    repaint(frames[0])
    assert extract_features([dataset], recipe)[0].computed == 1
    assert [open_features(dataset, recipe, split).holds_values for split in exact] == [False, True]
    assert extract_features([dataset], recipe, convert=True)[0].computed == 0
    assert len(held(workspace)) == 15
    np.testing.assert_array_equal(
        stored(dataset, recipe, "test"), unpack(**pack(torch.from_numpy(exact["test"])), tokens=6)
    )


def test_a_lost_part_is_refused_then_made_again(dataset, workspace, recipe):
    extract_features([dataset], recipe)
    (part,) = with_values(workspace)
    part.path.write_bytes(part.path.read_bytes()[:-1])
    with pytest.raises(VqlaError, match=r"lacks 10 of the pictures.*extract-features a"):
        open_features(dataset, recipe, "train")
    assert extract_features([dataset], recipe)[0].computed == 15
    assert_current(dataset, recipe)


def test_removing_a_dataset_keeps_what_others_use_even_while_they_read(frames, workspace, recipe):
    first, second = build(frames, "a"), build(frames, "b", ["v02"])
    extract_features([first, second], recipe)
    in_use, expected = open_features(second, recipe, "train"), stored(second, recipe)
    (before,) = upkeep.stored_features(workspace)
    upkeep.remove_features(workspace, "a")
    (after,) = upkeep.stored_features(workspace)
    assert (before.name, before.datasets, after.datasets) == (recipe.name, ["a", "b"], ["b"])
    assert after.bytes < before.bytes
    assert len(held(workspace)) == 10
    np.testing.assert_array_equal(in_use.read(range(5)), expected)
    workspace.dataset("b").rename(workspace.dataset("c"))
    upkeep.rename_features(workspace, "b", "c")
    np.testing.assert_array_equal(stored(open_dataset("c"), recipe), expected)
    upkeep.remove_recipe(workspace, recipe.name)
    assert upkeep.stored_features(workspace) == []


def test_unfinished_work_outlives_the_removal_of_another_dataset(frames, workspace, recipe):
    first, second = build(frames, "a", ["v01"]), build(frames, "b", ["v02"])
    frames[0].write_bytes(b"")
    with pytest.raises(IncompleteFeatures):
        extract_features([first, second], recipe)
    upkeep.remove_features(workspace, "b")
    repaint(frames[0])
    assert extract_features([first], recipe)[0].computed == 1


def test_a_forgotten_frame_is_in_no_file(frames, workspace, recipe):
    first, second, other = build(frames, "a"), build(frames, "b", ["v01"]), recipe.model_copy(update={"grid": (1, 1)})
    extract_features([first], recipe)
    extract_features([second], plain(other))
    file = open_features(first, recipe, "train")
    fingerprint, rest = file.fingerprints[0], file.read(range(1, 10))
    upkeep.forget_frames(first, {("v01", 0)})
    assert not any(fingerprint.encode() in path.read_bytes() for path in workspace.root.glob("features/**/*.h5"))
    assert len(held(workspace)) == 14 + 9
    np.testing.assert_array_equal(file.read(range(1, 10)), rest)


def test_a_long_job_is_announced_and_one_too_large_is_refused(tmp_path, workspace, recipe, monkeypatch, capsys):
    dataset = build(write_frames(tmp_path / "source", ["v01", "v02", "v03"], 34, (80, 60), ".bmp"))
    with monkeypatch.context() as patch, pytest.raises(VqlaError, match=r"need 60\.\d kB.*has 50\.0 kB free"):
        patch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=50_000))
        extract_features([dataset], recipe)
    assert held(workspace) == []
    extract_features([dataset], recipe)
    assert re.search(r"of 102 pictures: 60\.\d kB of disk space and about \d+ seconds\.", capsys.readouterr().err)


def test_missing_frames_can_be_refused_before_any_work(frames, workspace, recipe, monkeypatch):
    datasets = [build(frames, "a", ["v02"]), build(frames, "b", ["v01"])]
    frames[0].unlink()
    monkeypatch.setattr(worker, "load_backbone", None)
    with pytest.raises(IncompleteFeatures, match="'b' lacks 1 of its 10 frames"):
        extract_features(datasets, recipe, refuse_missing=True)
    assert not feature_path(datasets[0], recipe, "train").exists()


def test_chosen_frames_share_the_store_with_the_splits(dataset, workspace, recipe):
    frames = list(dataset.frames().values())[::4]
    chosen = frame_features(dataset, frames, recipe)
    assert list(chosen.rows) == [frame.key for frame in frames]
    assert extract_features([dataset], recipe)[0].computed == 11
    np.testing.assert_array_equal(chosen.read([0, 1, 2]), stored(dataset, recipe)[::4])
