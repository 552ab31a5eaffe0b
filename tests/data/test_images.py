import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from tools.benchmarks.extract_frames import draw_picture
from vqla_data import VqlaError, limits
from vqla_data.images import IMAGE_SUFFIXES, image_size, load_image
from vqla_data.schema import Box
from vqla_data.video import load_clip

PICTURE = Image.fromarray(draw_picture(0, (64, 48)))


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
def test_size_and_pixels_are_upright(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"étape 1{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    PICTURE.save(path, exif=exif)
    with Image.open(path) as image:
        expected = ImageOps.exif_transpose(image)
    assert image_size(path) == expected.size
    np.testing.assert_allclose(load_image(path, Box(2, 3, 30, 40)), expected.crop((2, 3, 30, 40)), atol=2)


@pytest.mark.parametrize(("mode", "suffix"), [("L", ".png"), ("P", ".png"), ("RGBA", ".png"), ("CMYK", ".jpg")])
def test_every_colour_mode_becomes_rgb(tmp_path, mode, suffix):
    PICTURE.convert(mode).save(path := tmp_path / f"a{suffix}")
    with Image.open(path) as image:
        np.testing.assert_allclose(load_image(path), np.array(image.convert("RGB"), int), atol=2)


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_truncated_file_is_refused(tmp_path, suffix, share):
    PICTURE.save(path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(VqlaError, match=path.name):
        load_image(path)


@pytest.mark.parametrize("limit", ["IMAGE_PIXELS", "IMAGE_FILE_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    PICTURE.save(tmp_path / "a.png")
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(VqlaError, match="limit"):
        load_image(tmp_path / "a.png")


def write_video(path, length):
    """Frame n is red, at a level of 6 n."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (64, 48))
    for frame in range(length):
        video.write(np.full((48, 64, 3), (0, 0, 6 * frame), np.uint8))
    video.release()


@pytest.mark.parametrize(("length", "expected"), [(40, [5, 15, 25, 35]), (2, [0, 0, 1, 1])])
def test_a_clip_is_sampled_evenly(tmp_path, length, expected):
    write_video(path := tmp_path / "a.mp4", length)
    assert [frame[..., 0].mean() / 6 for frame in load_clip(path, 4)] == pytest.approx(expected, abs=0.8)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(VqlaError, match="truncated"):
        list(load_clip(path, 4))
