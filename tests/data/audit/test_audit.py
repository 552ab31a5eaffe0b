import json

import numpy as np
import pytest
from lxml import html

from tests.data.audit.sources import build, picture, write_frame, write_source
from vqla_data import build_dataset
from vqla_data.audit.leakage import video_groups
from vqla_data.audit.page import MAP_SIZE, coverage
from vqla_data.audit.run import audit
from vqla_data.audit.tables import class_table
from vqla_data.schema import Box

pytestmark = pytest.mark.usefixtures("workspace")
THREE_VIDEOS = {video: ["hook", "grasper"] for video in ("v01", "v02", "v03")}


def codes(findings):
    return [finding.code for finding in findings]


def two_stages(folder, frames=True):
    first = {"v01": ["grasper"] * 10 + ["hook"], "v02": ["grasper", "grasper", "grasper", "hook"]}
    second = {"v01": ["grasper", "clipper"], "v02": ["clipper"]}
    return [
        build(write_source(folder / "a", first, 0, frames), "a"),
        build(write_source(folder / "b", second, 100, frames), "b"),
    ]


@pytest.mark.parametrize("frames", [True, False])
def test_groups_imbalance_and_blind(cli, tmp_path, frames):
    two_stages(tmp_path, frames)
    result = cli("vqla-data", "audit", "a", "b", "--json")
    found = json.loads(result.stdout)
    assert result.returncode == 0
    assert found["stages"] == [
        {"name": "a", "old_only": [], "overlapping": [], "new": ["grasper", "hook", "left-top"]},
        {"name": "b", "old_only": ["hook"], "overlapping": ["grasper", "left-top"], "new": ["clipper"]},
    ]
    assert found["subject_stages"][1]["overlapping"] == ["grasper"]
    types = found["datasets"]["a"]["types"]
    assert (types["tool"]["imbalance"], types["tool"]["blind"]["accuracy"]) == (10, 75)
    assert found["datasets"]["b"]["types"]["tool"]["blind"]["accuracy"] == 0
    assert found["pictures_compared"] == (18 if frames else 0)
    expected = {"class-imbalance", "blind-answers"} | (set() if frames else {"pictures-not-compared"})
    assert {finding["code"] for finding in found["findings"]} == expected


def test_terminal_table_has_the_counts(cli, tmp_path):
    two_stages(tmp_path)
    lines = cli("vqla-data", "audit", "a", "b").stdout.splitlines()
    assert ["grasper", "10", "(3)", "1"] in [line.split() for line in lines]
    assert lines[-1].startswith("No test video or picture is in any training set")


@pytest.mark.parametrize(
    ("later", "errors", "warnings"),
    [
        ({"train": "v03", "test": "v02"}, [], 0),
        ({"train": "v02", "test": "v03"}, ["v02 is in the test set of a and in the training set of b"], 0),
        ({"train": "v03", "test": "v01"}, ["v01 is in the test set of b and in the training set of a"], 0),
        ({"train": "v03", "test": "", "val": "v02"}, ["v02 is in the test set of a and in the validation set of b"], 0),
        ({"train": "v03", "test": "v02", "val": "v01"}, [], 1),
    ],
)
def test_video_leaks(tmp_path, later, errors, warnings):
    source = write_source(tmp_path / "source", THREE_VIDEOS)
    datasets = [build(source, "a"), build(source, "b", **later)]
    found = audit(datasets)
    assert [(finding.code, finding.message) for finding in found.errors] == [("video-leak", text) for text in errors]
    assert codes(found.findings).count("validation-leak") == warnings
    assert len(found.duplicates) == 2 * (len(errors) + warnings)


def test_videos_of_two_collections_may_share_a_name(tmp_path):
    first = build(write_source(tmp_path / "one", THREE_VIDEOS), "a")
    second = build(write_source(tmp_path / "two", THREE_VIDEOS, 100), "b", train="v02", test="v01")
    assert audit([first, second]).errors == []


def test_a_resized_copy_under_another_name_fails_the_audit(cli, tmp_path):
    build(write_source(tmp_path / "one", THREE_VIDEOS), "a")
    other = write_source(tmp_path / "two", {"case7": ["hook"], "case8": ["hook"]}, 100)
    write_frame(other, "case7_000050", picture(3).reduce(2), ["hook"], ".png")
    build(other, "b", train="case7", test="case8")
    result = cli("vqla-data", "audit", "a", "b", "--json", "--html", tmp_path / "audit.html")
    found = json.loads(result.stdout)
    assert result.returncode == 1
    (copy,) = found["duplicates"]
    assert copy["held_out"]["frame"]["path"] == "JPEGImages/v02_000000.jpg"
    assert copy["used"]["frame"]["path"] == "JPEGImages/case7_000050.png"
    assert found["findings"][0]["code"] == "duplicate-picture"
    assert "leaks" in html.parse(tmp_path / "audit.html").xpath("string(//p[contains(@class, 'alarm')])")


def test_a_corrupt_image_is_named_and_the_rest_compared(cli, tmp_path):
    source = write_source(tmp_path / "source", THREE_VIDEOS)
    build(source, "a")
    (source / "JPEGImages" / "v01_000001.jpg").write_bytes(b"no picture")
    result = cli("vqla-data", "audit", "a", "--html", tmp_path / "audit.html")
    assert result.returncode == 0
    assert "v01_000001.jpg" in result.stdout and "not seen (3 pictures compared)" in result.stdout


def test_a_dataset_without_a_split_is_counted_whole(tmp_path):
    found = audit([build_dataset("voc", write_source(tmp_path / "source", {"v01": ["hook"]}), "one")])
    assert found.stages[0].new == ["hook", "left-top"]
    assert "split-unassigned" in codes(found.findings)


def test_two_spellings_are_one_row_and_labels_are_counted(tmp_path):
    first = build(write_source(tmp_path / "a", {"v01": ["Trocar"] * 2, "v02": ["Trocar"]}, frames=False), "a")
    second = build(
        write_source(tmp_path / "b", {"v03": ["trocar"], "v04": ["trocar"]}, frames=False), "b", "v03", "v04"
    )
    found = audit([first, second])
    assert [[cell.text for cell in row] for row in class_table(found, True).rows] == [["Trocar", "4", "2"]]
    assert found.datasets["a"].labels == {"tool": {"Trocar": 3}}


def test_wrong_calls(cli, tmp_path):
    two_stages(tmp_path)
    assert cli("vqla-data", "audit", "a", "a").returncode == 2
    assert cli("vqla-data", "audit", "a", "--html", tmp_path).returncode == 2
    missing = cli("vqla-data", "audit")
    assert missing.returncode == 1 and "paper's three" in missing.stderr
    assert "endovis18, endovis17, m2cai. Make them" in missing.stderr


@pytest.mark.parametrize("frames", [True, False])
def test_the_page_is_self_contained_and_warns_of_frames(cli, tmp_path, frames):
    two_stages(tmp_path, frames)
    cli("vqla-data", "audit", "a", "b", "--html", tmp_path / "out" / "audit.html")
    page = html.parse(tmp_path / "out" / "audit.html")
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))
    assert len(page.xpath("//div[contains(@class, 'maps')]//img")) == 4
    shown = page.xpath("//div[contains(@class, 'frames')]//img")
    assert bool(shown) == frames == (f"embeds {len(shown)} of" in page.xpath("string(//header)"))


def test_the_page_overwrites_only_itself(cli, tmp_path):
    build(write_source(tmp_path / "source", THREE_VIDEOS, frames=False), "a")
    labels = tmp_path / "source/Annotations/v01_000000.xml"
    before = labels.read_bytes()
    assert (cli("vqla-data", "audit", "a", "--html", labels).returncode, labels.read_bytes()) == (1, before)
    assert [cli("vqla-data", "audit", "a", "--html", tmp_path / "a.html").returncode for _ in range(2)] == [0, 0]


def test_coverage_equals_painting_each_box():
    random, (width, height) = np.random.default_rng(0), MAP_SIZE
    corners = np.sort(random.random((50, 2, 2)), axis=1).reshape(50, 4)
    x, y = np.arange(width), np.arange(height)[:, None]
    painted = sum(
        (x + 1 > x1 * width) & (x < x2 * width) & (y + 1 > y1 * height) & (y < y2 * height)
        for x1, y1, x2, y2 in corners
    )
    assert (coverage([Box(*box) for box in corners]) == painted).all()


def test_real_m2cai_leaks_only_in_its_official_split_and_into_cholect50(real_data):
    dataset = build_dataset("m2cai", real_data / "m2cai16-tool-locations")
    found = audit([dataset])
    assert len(set(video_groups([dataset]).values())) == 8
    triplets = build_dataset("cholect50", real_data / "cholect50", train=["VID68"], test=["VID73", "VID75"])
    for reader, video, code in (("m2cai", "v07", "video-leak"), ("voc", "v09", "duplicate-picture")):
        other = build_dataset(reader, dataset.manifest.source, video, train=[video], test=["v01"])
        assert codes(audit([triplets, other]).errors) == [code]
    assert (found.errors, found.pictures_compared) == ([], 2281)
    assert "source-split-leaks" in codes(found.findings)
