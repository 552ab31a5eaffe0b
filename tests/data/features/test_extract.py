import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import torch
from transformers import Dinov2Config

from tests.data.features.helpers import assert_current, build, lowest_cosine, repaint, stored, tiny_resnet
from tools.benchmarks.extract_frames import save_random_model, write_frames
from vqla_data import VqlaError, open_dataset
from vqla_data.features import fingerprints, jobs, worker
from vqla_data.features.extract import IncompleteFeatures, extract_features
from vqla_data.features.recipe import recipe_for
from vqla_data.features.store import feature_path, open_features
from vqla_data.schema import FORMAT_VERSION


def computed(datasets, recipe):
    return [report.computed for report in extract_features(datasets, recipe)]


def test_each_frame_gets_its_own_features(dataset, recipe):
    assert computed([dataset], recipe) == [15]
    assert_current(dataset, recipe, "train")
    assert_current(dataset, recipe, "test")
    assert sorted(os.listdir(feature_path(dataset, recipe, "train").parent)) == ["test.h5", "train.h5"]


def test_any_number_of_threads_gives_the_same_values(frames, tmp_path):
    save_random_model(tmp_path / "model", Dinov2Config(hidden_size=16, num_attention_heads=1, num_hidden_layers=3))
    recipe, before, found = recipe_for(tmp_path / "model"), torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            extract_features([dataset := build(frames, workspace=tmp_path / str(threads))], recipe)
            assert torch.get_num_threads() == threads
            found.append(stored(dataset, recipe))
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*found)


def test_second_run_hashes_nothing_and_imports_nothing_heavy(dataset, recipe, monkeypatch):
    extract_features([dataset], recipe)
    monkeypatch.setattr(fingerprints, "file_sha256", None)
    assert computed([dataset], recipe) == [0]
    script = f"""
import sys, pathlib, vqla_data
from vqla_data.features import extract, recipe
same = recipe.Recipe(**{recipe.model_dump()}, folder={str(recipe.folder)!r})
print(extract.extract_features([vqla_data.open_dataset("a")], same)[0].computed)
print(sorted({{"torch", "transformers", "cv2"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0", "[]"]


def test_a_changed_frame_is_refused_then_redone(tmp_path, workspace, recipe):
    frames = write_frames(tmp_path / "source", ["v01", "v02", "v03"], 2, (80, 60), ".bmp")
    dataset = build(frames)
    extract_features([dataset], recipe)
    before = frames[1].stat()
    repaint(frames[1])
    if os.name != "nt":
        os.utime(frames[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert frames[1].stat().st_size == before.st_size
    with pytest.raises(VqlaError, match=r"stale.*v01 frame 1\)"):
        open_features(dataset, recipe, "train")
    assert computed([dataset], recipe) == [1]
    assert_current(dataset, recipe)


def test_changed_weights_are_refused_then_redone(dataset, tmp_path):
    recipe = tiny_resnet(tmp_path / "model")
    extract_features([dataset], recipe)
    assert tiny_resnet(tmp_path / "model", width=16) == recipe
    with pytest.raises(VqlaError, match="weights have changed"):
        open_features(dataset, recipe, "train")
    assert computed([dataset], recipe) == [15]
    assert_current(dataset, recipe)


def test_shared_pictures_and_moved_videos_are_not_computed_again(frames, workspace, recipe):
    first, second = build(frames, "a", ["v01"]), build(frames, "b", ["v02"])
    assert computed([first, second], recipe) == [10, 5]
    assert open_features(first, recipe, "test").fingerprints == open_features(second, recipe, "test").fingerprints
    shutil.rmtree(workspace.features("b"))
    swapped = build(frames, "a", train=["v03"], test=["v01"])
    with pytest.raises(VqlaError, match="stale"):
        open_features(swapped, recipe, "train")
    assert computed([swapped], recipe) == [0]
    assert_current(swapped, recipe, "train")
    assert_current(swapped, recipe, "test")


def test_features_travel_without_pictures_or_backbone(dataset, frames, workspace, tmp_path):
    recipe = tiny_resnet(tmp_path / "model")
    extract_features([dataset], recipe)
    expected = stored(dataset, recipe)
    shutil.copytree(workspace.root, tmp_path / "elsewhere")
    for folder in ("source", "model"):
        shutil.rmtree(tmp_path / folder)
    copy = open_dataset("a", tmp_path / "elsewhere")
    assert computed([copy], recipe) == [0]
    np.testing.assert_array_equal(stored(copy, recipe), expected)


def test_absent_pictures_of_another_source_never_meet_old_features(dataset, recipe, tmp_path):
    extract_features([dataset], recipe)
    kept = feature_path(dataset, recipe, "train").read_bytes()
    other = build(write_frames(tmp_path / "other", ["v01", "v02", "v03"], 5, (80, 60), ".png"))
    shutil.rmtree(tmp_path / "other")
    with pytest.raises(VqlaError, match="stale"):
        open_features(other, recipe, "train")
    with pytest.raises(IncompleteFeatures, match="lacks 15 of its 15 frames"):
        extract_features([other], recipe)
    assert feature_path(dataset, recipe, "train").read_bytes() == kept


def test_bad_frames_are_named_after_the_rest_is_done(frames, workspace, recipe):
    broken, whole = build(frames, "a", ["v01"]), build(frames, "b", ["v02"])
    originals = [path.read_bytes() for path in frames[:3]]
    frames[0].unlink()
    frames[1].write_bytes(originals[1][:500])
    repaint(frames[2], size=(40, 30))
    with pytest.raises(IncompleteFeatures, match=r"(?s)v01 frame 0\..*000001.png is truncated.*40×30.*80×60") as error:
        extract_features([broken, whole], recipe)
    assert [report.computed for report in error.value.reports] == [7, 5]
    assert_current(whole, recipe)
    with pytest.raises(VqlaError, match="no train features"):
        open_features(broken, recipe, "train")
    for path, original in zip(frames, originals, strict=False):
        path.write_bytes(original)
    assert computed([broken], recipe) == [3]
    assert_current(broken, recipe)


def test_finished_videos_survive_an_interruption(dataset, recipe, monkeypatch):
    monkeypatch.setattr(jobs, "FEWEST_FRAMES", 1)
    load = worker.load_image

    def interrupted(path, crop):
        if path.stem == "v02_000004":
            raise KeyboardInterrupt
        return load(path, crop)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(worker, "load_image", interrupted)
        extract_features([dataset], recipe)
    assert computed([dataset], recipe) == [10]
    assert_current(dataset, recipe)


@pytest.mark.parametrize("room", [0, 2500, 6500])
def test_a_full_disk_keeps_the_old_file(dataset, frames, recipe, room):
    resource = pytest.importorskip("resource")
    extract_features([dataset], recipe)
    kept = feature_path(dataset, recipe, "train").read_bytes()
    repaint(frames[0])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", io.StringIO())
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            extract_features([dataset], recipe)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert feature_path(dataset, recipe, "train").read_bytes() == kept
    assert computed([dataset], recipe)[0] <= 1
    assert_current(dataset, recipe)


def test_two_at_once_compute_each_frame_once(dataset, recipe):
    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(lambda _: computed([dataset], recipe), range(2))) == [[0], [15]]
    assert_current(dataset, recipe)


def test_a_truncated_file_is_refused_then_made_again(dataset, recipe):
    extract_features([dataset], recipe)
    path = feature_path(dataset, recipe, "train")
    whole = path.read_bytes()
    for length in (0, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(VqlaError, match="truncated or damaged; run"):
            open_features(dataset, recipe, "train")
    assert computed([dataset], recipe) == [0]
    assert_current(dataset, recipe)


def test_a_newer_format_is_neither_read_nor_replaced(dataset, recipe):
    extract_features([dataset], recipe)
    with h5py.File(feature_path(dataset, recipe, "train"), "r+") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    for use in (lambda: open_features(dataset, recipe, "train"), lambda: extract_features([dataset], recipe)):
        with pytest.raises(VqlaError, match="upgrade vqla"):
            use()


def test_long_videos_are_cut_and_short_ones_share_a_job():
    lengths = {"a": 2100, "b": 70, "c": 70, **{f"d{number:03}": 1 for number in range(100)}}
    rows = [fingerprints.Row(video, frame, "", "") for video, length in lengths.items() for frame in range(length)]
    groups = list(jobs.by_video(fingerprints.Picture(row, "", None, (1, 1), "") for row in reversed(rows)))
    assert [len(group) for group in groups] == [1024, 1024, 122, 70, 64, 36]
    assert [picture.row for group in groups for picture in group] == rows


@pytest.mark.cuda
def test_cuda_gives_what_the_cpu_gives(tmp_path, workspace, recipe):
    frames = write_frames(tmp_path / "source", ["v01", "v02", "v03"], 75, (80, 60), ".jpg")
    on_cpu, on_gpu = build(frames), build(frames, workspace=tmp_path / "gpu")
    extract_features([on_cpu], recipe)
    extract_features([on_gpu], recipe, "cuda")
    assert lowest_cosine(stored(on_cpu, recipe), stored(on_gpu, recipe)) >= 0.999


def test_the_gpus_batching_keeps_rows_and_pictures_together(dataset, frames, recipe, monkeypatch):
    monkeypatch.setattr(worker._Work, "on_gpu", True)
    monkeypatch.setattr(worker, "GPU_BATCH", 8)
    frames[-2].write_bytes(b"")
    with pytest.raises(IncompleteFeatures, match=frames[-2].name):
        extract_features([dataset], recipe)
    repaint(frames[-2])
    assert computed([dataset], recipe) == [1]
    assert_current(dataset, recipe, "train")
    assert_current(dataset, recipe, "test")


def test_command(cli, dataset, frames, recipe):
    frames[-1].unlink()
    result = cli("vqla-data", "extract-features", "--backbone", recipe.folder, "--json")
    (report,) = json.loads(result.stdout)["datasets"]
    assert (result.returncode, report["computed"], report["missing"]) == (1, 14, ["v03 frame 4"])
    assert "Error: 'a' lacks 1 of its 15 frames: v03 frame 4." in result.stderr
    assert cli("vqla-data", "extract-features", "--backbone", "resnet81").returncode == 2


def test_gpu_without_cuda(cli, dataset, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    result = cli("vqla-data", "extract-features", "--gpu")
    assert result.returncode == 1
    assert "finds no CUDA GPU" in result.stderr
