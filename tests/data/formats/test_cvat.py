import pytest

from tests.data.formats.files import boxes, cvat, errors, key, picture, placed, put
from tests.data.video.films import film, spoil
from vqla_data import build_dataset

pytestmark = pytest.mark.usefixtures("workspace")


def track(*shapes, label="hook", more=""):
    return f'<track label="{label}" {more}>{"".join(shapes)}</track>'


def between(frame, x):
    return key(frame, x).replace('keyframe="1"', 'keyframe="0"')


def frames(tmp_path, text):
    return [frame for _, frame in boxes(build_dataset("cvat", put(tmp_path / "s/a.xml", text)))]


@pytest.mark.parametrize(
    ("body", "dumped", "expected"),
    [
        (track(key(0, 1), between(1, 1), between(6, 1)), False, [0, 1, 6]),
        (track(*(key(n, 1) for n in (0, 1, 6, 7))), False, [0, 1, 6, 7]),
        (track(key(0, 1), key(6, 1)), True, [0, 6]),
        (track(key(3, 1)), False, [3]),
        (track(key(3, 1), key(4, 1, 1)) + track(key(10, 30)), False, [3, 10]),
        # Keyframes alone: frame 1 is in another track, so it was not deleted.
        (track(key(0, 1), key(3, 1, 1)) + track(key(1, 30)), True, [0, 1, 2]),
    ],
)
def test_deleted_frames_stay_deleted_and_single_shapes_single(tmp_path, body, dumped, expected):
    assert frames(tmp_path, cvat(body).replace("</meta>", "<dumped>today</dumped>" * dumped + "</meta>")) == expected


def test_a_group_is_one_object_with_its_box_in_images_and_tracks(tmp_path):
    outline = '<polygon frame="0" points="0,0;30,0;30,30" {}><attribute name="action">Cut</attribute></polygon>'
    group = 'label="hook" group_id="4"'
    image = f'<image name="op1_0.png" width="64" height="48">{key(0, 2)[:-2]} {group}/>{outline.format(group)}</image>'
    tracks = track(key(0, 2), more='group_id="4"') + track(outline.format(""), more='group_id="4"')
    for name, text in (("a", f"<annotations>{image}</annotations>"), ("b", cvat(tracks))):
        dataset = build_dataset("cvat", put(tmp_path / name / "a.xml", text), name)
        assert boxes(dataset) == {("op1", 0): [("hook", 2, 5, 12, 15)]}
        assert next(dataset.scenes()).objects[0].action == "Cut"


def test_tracks_keep_their_ids_and_times_and_pass_over_lost_frames(tmp_path):
    body = track(*(between(n, 1) for n in range(30)), more='id="5"')
    put(tmp_path / "s/a.xml", cvat(body, "<name>op1</name><size>30</size>"))
    spoil(film(tmp_path / "s/op1.mov", codec="mjpeg"), 12, length=300)
    scenes = list(build_dataset("cvat", tmp_path / "s").scenes())
    assert [(s.frame.frame, s.frame.time, s.objects[0].track) for s in scenes] == [
        (n, pytest.approx(n / 25), "5") for n in range(30) if n != 12
    ]


@pytest.mark.parametrize("mode", ["annotation", "interpolation"])
def test_pictures_numbered_from_one(tmp_path, mode):
    text = cvat(track(key(1, 2), key(2, 40), key(3, 40, 1)), "<name>op1</name><size>4</size>")
    put(tmp_path / "s/annotations.xml", text.replace("interpolation", mode))
    for number in range(1, 5):
        picture(tmp_path / f"s/images/frame_{number:06d}.png", (64, 48))
    lefts = {s.frame.path: s.objects[0].box.x1 for s in build_dataset("cvat", tmp_path / "s").scenes()}
    assert lefts == {"images/frame_000002.png": 2, "images/frame_000003.png": 40}


@pytest.mark.parametrize("names", [["1", "2", "3"], ["8", "9", "10", "11"]])
def test_positions_that_are_in_doubt_are_refused(tmp_path, names):
    put(tmp_path / "s/a.xml", cvat(track(key(1, 2)), "<size>4</size>").replace("interpolation", "annotation"))
    for name in names:
        picture(tmp_path / f"s/images/{name}.png", (64, 48))
    assert [finding.code for finding in errors("cvat", tmp_path / "s")] == ["frame-order-unknown"]


def test_a_projects_tasks_are_videos_unless_the_names_say_more(tmp_path):
    names = {"op1": "img_0007.png", "op2": "img_0007_1.png", "op3": "case9_0003.png", "batch 2": "0004.png"}
    tasks = "".join(f"<task><id>{task}</id><name>{task}</name><mode>annotation</mode></task>" for task in names)
    tag = '<tag label="phase"><attribute name="which">Preparation</attribute></tag>'
    body = "".join(f'<image name="{n}" task_id="{t}" width="200" height="100">{tag}</image>' for t, n in names.items())
    text = f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{body}</annotations>"
    for name in names.values():
        picture(tmp_path / "s/images/default" / name)
    dataset = build_dataset("cvat", put(tmp_path / "s/annotations.xml", text).parent, questions=["phase"])
    assert list(placed(dataset).values()) == [("op1", 7), ("op2", 7), ("case9", 3), ("unknown", 4)]
    assert next(dataset.scenes()).tags == {"phase": "Preparation"}
