"""Following a box: the server's part with a stand-in tracker, and SAM 2's with a tiny random model."""

import threading

import numpy as np
import pytest

from tests.data.annotate.client import BrightTracker, Client, tool
from tests.data.annotate.sources import tool_at, write_video
from vqla_data import VqlaError, build_dataset, open_dataset
from vqla_data.schema import Box
from vqla_data.tracking.boxes import BoxStyle, extent
from vqla_data.tracking.process import TrackerProcess


@pytest.fixture
def theatre(workspace):
    write_video(workspace.raw("video") / "case1.avi", seed=1, frames=8, rate=6, leaves=6)
    return build_dataset("video")


def start_at(index, dataset, tracker=None):
    client = Client(dataset, tracker).add_names(tool=["hook"], action=["Cutting"])
    client.save(index, [tool("hook", tool_at(index), "Cutting")])
    return client


def proposed(client):
    return [index for index in range(8) if client.view(index)["proposals"]]


def test_a_box_is_followed_both_ways_through_the_frames_between_until_the_tool_leaves(theatre):
    client = start_at(2, theatre, tracker := BrightTracker())
    assert client.track(2) == ["hook #1: unsure on frame 36."]
    assert client.track(2, direction=-1) == ["hook #1: followed to the video's start."]
    lefts = [np.nonzero(picture[..., 1] > 150)[1].min() for picture in tracker.shown[:3] + tracker.shown[-3:]]
    assert lefts == pytest.approx([76, 84, 92, 36, 28, 20], abs=1)
    assert (proposed(client), tracker.following) == ([0, 1, 3, 4, 5], set())
    assert list(open_dataset("video").frames()) == [("case1", 12)]

    accepted = client.on_range("stretch", 4, 4, accept=True)
    assert accepted["said"] == ["Accepted 2 tracked boxes.", "hook #1 added on frames 18 to 24."]
    assert client.objects(3, "track", "action", "origin") == [("1", "Cutting", "model")]
    assert client.objects(3, "box")[0][0] == pytest.approx(tool_at(3), abs=1)
    client.on_range("stretch", 1, 1, accept=False)
    assert proposed(client) == [5]
    client.undo(accepted)
    assert proposed(client) == [3, 4, 5]


def test_a_stretch_is_accepted_through_corrections_but_not_ahead_of_one(theatre):
    client = start_at(0, theatre)
    client.track(0)
    client.save(2, [tool("hook", tool_at(2))])
    client.track(2)
    client.undo(answer := client.on_range("stretch", 2, 2, accept=True))
    assert [step["index"] for step in answer["steps"]] == [1]
    client.on_range("stretch", 4, 4, accept=True)
    assert proposed(client) == [5]
    client.on_range("stretch", 6, 6, accept=True)  # where the tracker stopped
    client.on_range("stretch", 6, 6, accept=True, status=422)


def test_tracking_stops_at_a_drawn_box_and_replaces_interpolated_ones_only_when_accepted(theatre):
    client = start_at(0, theatre)
    client.save(0, keyframe=True)
    client.save(3, [tool("hook", [0, 0, 50, 50])], keyframe=True)
    interpolated = client.objects(1, "box")
    assert client.track(0) == ["hook #1: frame 18 has its box already."]
    assert (proposed(client), client.objects(1, "box")) == ([1, 2], interpolated)
    client.on_range("stretch", 0, 0, accept=True)
    assert client.objects(2, "origin") == [("model",)]
    client.track(7, status=422)


def test_requests_are_answered_while_the_tracker_works_and_a_cancelled_step_is_not_stored(theatre):
    class Slow(BrightTracker):
        def step(self, key, picture):
            working.set()
            assert go_on.wait(60)
            return super().step(key, picture)

    working, go_on = threading.Event(), threading.Event()
    client = start_at(0, theatre, Slow())
    client.post("tracking", {"index": 0, "version": client.view(0)["version"]})
    assert working.wait(60)
    client.save(7, reviewed=True)
    assert client.post("tracking/cancel", {})["tracking"] == {"running": False, "lines": ["hook #1: cancelled."]}
    go_on.set()
    client.tracking.wait()
    assert proposed(client) == []


def test_a_box_keeps_the_style_in_which_it_was_drawn():
    logits = np.full((50, 100), -5, np.float32)
    logits[10:20, 10:30] = logits[10:20, 34:40] = logits[40:48, 80:90] = logits[22, 12] = 5  # cut tool, other, speck
    assert extent(logits, 200, 100) == (20, 20, 80, 40)
    assert extent(np.minimum(logits, -1), 200, 100) is None
    loose = BoxStyle(drawn=Box(10, 10, 90, 50), mask=Box(20, 20, 80, 40))
    assert loose.box_for(Box(120, 25, 180, 45)) == (110, 15, 190, 55)
    assert loose.likeness(Box(0, 0, 20, 40)) == 0.5


def test_sam2_runs_in_a_process_of_its_own(tmp_path):
    import torch
    from transformers import Sam2VideoConfig, Sam2VideoModel

    stages = {"embed_dim_per_stage": [8, 16, 32, 64], "blocks_per_stage": [1] * 4, "global_attention_blocks": []}
    backbone = {"model_type": "sam2_hiera_det_model", "hidden_size": 8, **stages}
    config = Sam2VideoConfig(
        vision_config={"backbone_config": backbone, "backbone_channel_list": [64, 32, 16, 8]},
        mask_decoder_config={"mlp_dim": 8},
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=8,
        memory_fuser_num_layers=1,
        memory_fuser_intermediate_dim=8,
    )
    torch.manual_seed(0)
    model = Sam2VideoModel(config)
    model.mask_decoder.pred_obj_score_head.proj_out.bias.data.fill_(9)  # the object is always in view
    model.save_pretrained(tmp_path / "saved")
    picture = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
    process = TrackerProcess(str(tmp_path / "model"))
    (tmp_path / "model").mkdir()
    try:
        with pytest.raises(VqlaError, match=r"has no config\.json"):
            process.start(0, picture, Box(10, 10, 60, 50))
        for file in (tmp_path / "saved").iterdir():
            file.rename(tmp_path / "model" / file.name)
        process.start(0, picture, Box(10, 10, 60, 50))
        box, confidence = process.step(0, picture)
    finally:
        process.close()
    assert box == box.clipped(160, 90)
    assert box.area > 0
    assert 0 < confidence < 1
