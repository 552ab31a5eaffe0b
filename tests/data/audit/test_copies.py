import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from tests.data.audit.sources import picture
from vqla_data.audit import copies
from vqla_data.audit.copies import find_copies
from vqla_data.audit.pictures import decode, stack_thumbnails
from vqla_data.schema import Box

CHANGES = {
    "lossless": (lambda image: image, {"format": "png"}),
    "coarse JPEG": (lambda image: image, {"format": "jpeg", "quality": 30}),
    "halved": (lambda image: image.reduce(2), {"format": "jpeg"}),
    "squared": (lambda image: image.resize((224, 224), Image.Resampling.NEAREST), {"format": "webp"}),
    "mirrored": (ImageOps.mirror, {"format": "jpeg"}),
    "video levels": (lambda image: image.point(lambda level: 16 + level * 219 / 255), {"format": "jpeg"}),
}


def thumbnail(path, crop=None):
    return stack_thumbnails([decode(path, crop)])[0]


def thumbnails(folder, images, **saving):
    found = []
    for image in images:
        image.save(folder / "picture", **saving or {"format": "jpeg", "quality": 90})
        found.append(thumbnail(folder / "picture"))
    return np.stack(found)


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_found_and_no_other_picture(tmp_path, change):
    known = thumbnails(tmp_path, map(picture, range(30)))
    edit, saving = CHANGES[change]
    wanted = thumbnails(tmp_path, (edit(picture(seed)) for seed in (7, 100, 23, 101)), **saving)
    assert find_copies(wanted, known) == {0: 7, 2: 23}


def test_crop_and_orientation_are_applied(tmp_path):
    framed = Image.new("RGB", (500, 300))
    framed.paste(picture(1), (90, 30))
    framed.save(tmp_path / "framed.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture(2).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif)
    wanted = np.stack([thumbnail(tmp_path / "framed.png", Box(90, 30, 410, 230)), thumbnail(tmp_path / "turned.jpg")])
    assert find_copies(wanted, thumbnails(tmp_path, map(picture, range(4)))) == {0: 1, 1: 2}


def test_blank_frames_are_no_copies_even_of_themselves(tmp_path):
    blanks = [Image.new("RGB", (596, 334), colour) for colour in ("black", "white", "darkred")]
    for radius in (180, 230):
        scope = Image.new("RGB", (596, 334))
        ImageDraw.Draw(scope).circle((298, 167), radius, "white")
        blanks.append(scope)
    captioned = Image.new("RGB", (596, 334), "navy")
    ImageDraw.Draw(captioned).text((20, 10), "Camera 1", "white", font_size=30)
    glow = Image.radial_gradient("L").point(lambda level: 200 - level**2 / 500).resize((596, 334))
    found = thumbnails(tmp_path, [*blanks, captioned, glow])
    assert find_copies(found, found) == {}


def test_one_background_with_the_tool_elsewhere_is_no_copy(tmp_path):
    frames = [picture(1), picture(1)]
    for frame, x in zip(frames, (40, 200), strict=True):
        ImageDraw.Draw(frame).rectangle((x, 60, x + 30, 80), "white")
    found = thumbnails(tmp_path, frames)
    assert find_copies(found[:1], found[1:]) == {}


def test_copies_are_found_among_many_alike_with_one_check_each(monkeypatch):
    random = np.random.default_rng(0)
    known = random.integers(60, 190, (6000, 32, 32), np.uint8)
    known[:3000] = known[0]  # a frozen video
    chosen = [0, *range(3000, 6000, 30)]
    wanted = known[chosen] + random.integers(0, 5, (len(chosen), 32, 32), np.uint8)
    checked, check = [], copies.same_picture
    monkeypatch.setattr(copies, "same_picture", lambda one, other: checked.append(len(one)) or check(one, other))
    found = find_copies(wanted, known)
    assert found.pop(0) < 3000
    assert list(found.values()) == chosen[1:]
    assert sum(checked) == 2 * len(wanted)  # as it is, and mirrored


def test_real_frames_match_their_copies(real_data, tmp_path):
    files = sorted((real_data / "m2cai16-tool-locations" / "JPEGImages").glob("v??_??????.jpg"))[::10]
    known, videos = np.stack([thumbnail(file) for file in files]), np.array([file.name[:3] for file in files])
    for edit, saving in CHANGES.values():
        wanted = thumbnails(tmp_path, (edit(Image.open(file)) for file in files[::12]), **saving)
        assert [videos[place] for place in find_copies(wanted, known).values()] == list(videos[::12])
