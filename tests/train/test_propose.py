"""From a raw video, through the page, to a trained run, and back to the page as proposals."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.data.annotate.client import Client, tool
from tests.data.annotate.harness import Tab, chromium, served
from tests.data.annotate.sources import tool_at, write_m2cai, write_video
from tests.data.features.helpers import tiny_resnet
from vqla_data import UsageError, VqlaError, build_dataset, open_dataset
from vqla_data.schema import Box
from vqla_data.store.annotations import open_annotations
from vqla_train.workflows.prelabel import most_informative, prelabel
from vqla_train.workflows.propose import propose
from vqla_train.workflows.sequence import run_sequence

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture
def theatre(workspace):
    for case in (1, 2, 3):
        write_video(workspace.raw("theatre") / f"case{case}.avi", seed=case)
    return build_dataset("video", name="theatre")


@pytest.fixture
def backbone(tmp_path):
    tiny_resnet(tmp_path / "backbone")
    return tmp_path / "backbone"


def test_from_raw_video_to_a_trained_run_and_its_proposals(theatre, workspace, backbone, cli):
    with chromium() as browser, served(theatre) as address:
        tab = Tab(browser, address)
        tab.add_name("tool", "hook")
        tab.add_name("action", "Cutting")
        for _ in ("case1", "case2"):
            tab.draw(tool_at(0), "1", "q", "k")
            assert len(tab.texts("#pairs li")) == 3
            tab.press(*"ffffff")
            tab.draw(tool_at(6), "q", "k")
            tab.press("f")
        dataset = open_dataset("theatre")
        assert dataset.manifest.origins == {"manual": 4, "interpolated": 10}
        assert all(list(pair.box) == tool_at(pair.frame) for pair in dataset.pairs())

        run, settings = workspace.run("first"), ["--set", f"backbone={backbone}", "--set", "units=256"]
        trained = cli("vqla-train", "sequence", "theatre", "--method", "analytic", "--out", run, *settings)
        assert trained.returncode == 0, trained.stderr
        assert json.loads((run / "results.json").read_bytes())["final"]["average"]["grounded_accuracy"] > 80

        assert json.loads(cli("vqla-train", "propose", "first", "theatre", "--json").stdout)["frames"] == 7
        assert open_dataset("theatre").manifest == dataset.manifest
        tab.page.wait_for_selector(".box.proposal")  # without a reload
        tab.press("Enter")
    accepted = next(scene for scene in open_dataset("theatre").scenes() if scene.frame.key == ("case3", 0))
    assert [(item.name, item.action, item.origin) for item in accepted.objects] == [("hook", "Cutting", "model")]
    assert accepted.objects[0].box.iou(Box(*tool_at(0))) >= 0.5
    assert open_dataset("theatre").manifest.origins["model"] == 1


def test_proposals_take_the_datasets_names_and_are_made_once(theatre, workspace, backbone, tmp_path, cli):
    client = Client(theatre).add_names(tool=["hook"], action=["Cutting"])
    for index in range(14):
        client.save(index, [tool("hook", tool_at(index % 7), "Cutting")])
    run_sequence(["theatre"], {"method": "analytic", "backbone": str(backbone), "units": 256}, out=tmp_path / "run")

    fresh = build_dataset("video", workspace.raw("theatre"), "fresh")
    assert propose(tmp_path / "run", "fresh", videos=["case1"]).frames == 7
    fresh.image_path(next(s.frame for s in fresh.scenes() if s.frame.key == ("case2", 3))).unlink()
    result = cli("vqla-train", "propose", tmp_path / "run", "fresh")
    assert (result.returncode, "on 13 frames" in result.stdout, "case2 frame 3" in result.stderr) == (1, True, True)
    assert [choice["name"] for choice in Client(fresh).progress()["palette"]["tool"]["names"]] == ["hook"]
    assert list(open_dataset("fresh").pairs()) == []

    for tools, unknown, names in (("HOOK", ["Cutting"], ["HOOK"]), ("grasper", ["hook"], [])):
        (tmp_path / "names.toml").write_text(f'tools = ["{tools}"]\nactions = ["Idle"]', encoding="utf-8")
        build_dataset("video", workspace.raw("theatre") / "case1.avi", tools, vocabulary=tmp_path / "names.toml")
        result = propose(tmp_path / "run", tools)
        assert (result.unknown, list(result.proposals)) == (unknown, names)


def test_a_run_that_lists_no_objects_cannot_propose(workspace, tmp_path):
    write_m2cai(workspace.raw("m2cai"))
    build_dataset("m2cai")
    run_sequence(["m2cai"], {"method": "blind"}, out=tmp_path / "run")
    with pytest.raises(UsageError, match="--method analytic"):
        propose(tmp_path / "run", "m2cai")


def test_learn_reject_learn_again(theatre, workspace, backbone):
    def on_tool(boxes):
        return [box for box in boxes if Box(*box).iou(Box(*tool_at(3))) >= 0.5]

    def learn():
        tab.page.click("[data-command=learn]")
        expect(tab.page.locator("[data-command=learn]")).to_have_text("Stop", timeout=60_000)
        expect(tab.page.locator("#learning")).to_contain_text("proposals on 14 frames", timeout=300_000)

    client = Client(theatre).add_names(tool=["hook"])
    with pytest.raises(VqlaError, match="no box to learn from"):
        prelabel("theatre")
    for index in range(7):  # of one video, so the dataset has no split
        client.save(index, [tool("hook", tool_at(index))])
    assert prelabel("theatre", backbone=str(backbone)).frames == 14
    with chromium() as browser, served(theatre, backbone=str(backbone)) as address:
        tab = Tab(browser, f"{address}#10")
        assert len(on_tool(each["box"] for each in client.view(10)["proposals"])) == 1
        tab.press("Shift+x")
        client.alter(3, 0, box=[side + 6 for side in tool_at(3)])
        learn()
        tab.page.select_option("#which", "informative")
        expect(tab.page.locator("#queue li")).to_have_count(14)
        tab.page.check("#scope input")
        expect(tab.page.locator("#queue li")).to_have_count(7, timeout=20_000)
    with open_annotations(workspace.annotations("theatre")) as store:
        # The rejected one, and its like from the second detector.
        assert len(on_tool(each.box for each in store.proposals()["case2", 3])) == 2
    assert on_tool(each["box"] for each in client.view(10)["proposals"]) == []


def test_informative_frames_are_uncertain_and_unlike_those_before_them():
    angles = np.radians([2, 88, 90, 45, -45])
    looks, frames = np.stack([np.cos(angles), np.sin(angles)], 1), [("a", 0), ("a", 1), ("a", 2), ("a", 3), ("b", 0)]
    ranked = most_informative(frames, looks, np.array([1, 1, 1, 1, 2]), np.array([[1.0, 0.0]]), most=2)
    assert ranked == [("a", 2), ("b", 0), ("a", 3)]
