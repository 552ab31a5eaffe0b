import json

import av
import numpy as np
import pytest
from PIL import Image

from tests.data.formats.files import put
from tests.train.watch import painted
from vqla_train import load_model
from vqla_train.workflows.watch.footage import open_footage
from vqla_train.workflows.watch.observer import Observer
from vqla_train.workflows.watch.session import Player


@pytest.fixture
def watch(cli, painted_run, tmp_path):
    run, method = painted_run
    return lambda video, *flags: cli(
        "vqla-train", "watch", run, video, "--method", method, "--out", tmp_path / "out", *flags
    )


def predictions(folder):
    return [json.loads(line) for line in (folder / "out/predictions.jsonl").read_bytes().splitlines()]


def test_a_video_gives_predictions_an_overlay_and_a_timeline(watch, operation, tmp_path):
    assert watch(operation).returncode == 0
    lines = predictions(tmp_path)
    assert [(line["frame"], line["time"]) for line in lines] == [(5 * second, second) for second in range(20)]
    assert [[one["name"] for one in line["objects"]] for line in lines] == [["<b>hook"]] * 10 + [["grasper"]] * 10
    assert [line["phase"] for line in lines] == ["opening"] * 14 + ["closing"] * 6
    assert lines[2]["objects"][0]["box"] == pytest.approx([20, 20, 50, 60], abs=1)

    with av.open(tmp_path / "out/overlay.mp4") as overlay:
        frames = list(overlay.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(100) / 5)
    # Halfway between two analysed frames, the box's left side is where the patch is: yellow, on red or green.
    row = frames[12].to_ndarray(format="rgb24")[45].astype(int)
    assert np.flatnonzero(row[:, 0] + row[:, 1] > 400)[0] == pytest.approx(24, abs=2)

    timeline = (tmp_path / "out/timeline.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;hook, 0:00 to 0:10" in timeline and "closing, 0:14 to 0:20" in timeline
    assert not [file for file in (tmp_path / "out").iterdir() if b"Jane" in file.read_bytes()]


def test_without_smoothing_the_blink_stays(watch, operation, tmp_path):
    watch(operation, "--no-smoothing")
    assert [line["time"] for line in predictions(tmp_path) if not line["objects"]] == [5]


def test_a_folder_is_taken_in_counting_order_and_not_smoothed_over_a_gap(watch, tmp_path):
    for number in (50, 75, 100, 900, 2000, 2025):
        Image.fromarray(painted.paint(number != 900 and "grasper", 20)).save(
            put(tmp_path / f"frames/{number}.png", b"")
        )
    watch(tmp_path / "frames")
    assert [(line["frame"], len(line["objects"])) for line in predictions(tmp_path)] == [
        (50, 1), (75, 1), (100, 1), (900, 0), (2000, 1), (2025, 1)
    ]  # fmt: skip


def test_a_learner_that_lists_no_objects_is_asked(painted_run, operation):
    run, method = painted_run
    trained = load_model(run, method=method)
    trained.learner = painted.Asked(trained.learner.config)
    moments = Observer(trained, smoothing=False).moments(open_footage(operation))
    names = [[found.name for found in moment.objects] for moment in moments]
    assert names == [["<b>hook"]] * 5 + [[]] + [["<b>hook"]] * 4 + [["grasper"]] * 10


def test_bad_input_is_named_and_nothing_is_overwritten(watch, operation, tmp_path):
    assert "does not open as a video" in watch(put(tmp_path / "a.mp4", "text")).stderr
    assert "holds no pictures" in watch(tmp_path).stderr
    assert not (tmp_path / "out").exists()
    mine = put(tmp_path / "out/timeline.html", "mine")
    assert watch(operation).returncode == 1 and mine.read_bytes() == b"mine"


def test_the_player_gives_the_frame_on_screen_at_any_second(operation):
    player = Player(open_footage(operation))
    times = [0, 0.3, 0.4, 15.1, 2.0, 1.99, 20, 500, 0]
    assert [player.frame(time).time for time in times] == pytest.approx([0, 0.2, 0.4, 15, 2, 1.8, 19.8, 19.8, 0])
