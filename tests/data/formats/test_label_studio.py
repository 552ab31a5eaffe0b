import pytest

from tests.data.formats.files import boxes, errors, picture, placed, put, region, task
from tests.data.video.films import film, number_shown
from vqla_data import build_dataset
from vqla_data.images import load_image

pytestmark = pytest.mark.usefixtures("workspace")


def export(folder, rate, *keys, **value):
    """`keys` are Label Studio's frame numbers, each with the box's left edge in percent."""
    sequence = [
        {"frame": frame, "x": x, "y": 0, "width": 25, "height": 50, "enabled": (frame, x) != keys[-1]}
        | ({"time": frame / rate} if rate else {})
        for frame, x in keys
    ]
    track = {"id": "r1", "type": "videorectangle", "value": {"sequence": sequence, "labels": ["hook"], **value}}
    return put(folder / "a.json", [task(track, media="/data/upload/1/0a1b2c3d-op1.mp4")]).parent


@pytest.mark.parametrize(("rate", "value"), [(24, {}), (None, {"framesCount": 49, "duration": 2.02})])
def test_frame_numbers_are_times(tmp_path, rate, value):
    film(tmp_path / "s/op1.mp4", 60, rate=30)
    dataset = build_dataset("label-studio", export(tmp_path / "s", rate, (37, 0), **value))
    [scene] = dataset.scenes()
    assert (scene.frame.frame, scene.frame.time, scene.objects[0].track) == (45, 1.5, "r1")
    assert number_shown(load_image(dataset.image_path(scene.frame))) == 45


def test_a_box_moves_evenly_in_time_where_the_rate_varies(tmp_path):
    film(tmp_path / "s/op1.mp4", times=[*range(0, 1000, 40), 1000, 1250, 2000, 2500])
    found = boxes(build_dataset("label-studio", export(tmp_path / "s", 24, (25, 0), (49, 50))))
    assert {frame: objects[0][1] for (_, frame), objects in found.items()} == {25: 0, 26: 8, 27: 32}


def test_pictures_stand_for_the_video_only_if_label_studio_counted_as_many(tmp_path):
    for number in range(1, 31):
        picture(tmp_path / f"s/op1/{number:04d}.png")
    assert errors("label-studio", export(tmp_path / "s", 24, (21, 0), framesCount=24))[0].code == "video-missing"
    dataset = build_dataset("label-studio", export(tmp_path / "s", 30, (21, 0), framesCount=30))
    assert placed(dataset) == {"op1/0021.png": ("op1", 21)}


def test_targets_several_actions_and_choices_for_the_whole_picture(tmp_path):
    shape = region(x=10, y=10, width=10, height=10, rectanglelabels=["hook"]) | {"id": "r", "from_name": "box"}
    said = {"action": ("r", ["Cut", "Coagulate"]), "target": ("r", ["liver"]), "phase": ("p", ["Preparation"])}
    results = (region("choices", choices=values) | {"id": id, "from_name": name} for name, (id, values) in said.items())
    [scene] = build_dataset("label-studio", put(tmp_path / "s/a.json", [task(shape, *results)])).scenes()
    assert [(did.action, did.target) for did in scene.objects[0].interactions] == [
        ("Cut", "liver"),
        ("Coagulate", "liver"),
    ]
    assert scene.tags == {"phase": "Preparation"}
