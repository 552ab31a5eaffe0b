from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from tests.data.video.films import film, number_shown, remux, spoil
from vqla_data.video import Video, VideoError, load_clip, sample

KINDS = {
    "a.mp4": "libx264",
    "a.mkv": "libx264",
    "a.avi": "libx264",
    "a.h264": "libx264",
    "b.avi": "mjpeg",
    "a.ts": "mpeg2video",
    "a.mpg": "mpeg2video",
    "a.wmv": "wmv2",
    "av1.mp4": "libsvtav1",
}


def shown(frames):
    return [(frame.number, number_shown(frame.pixels())) for frame in frames]


@pytest.mark.parametrize("name", KINDS)
def test_healthy_files_give_every_frame_with_its_time(tmp_path, name):
    # As root, the AV1 encoder gives its calling thread real-time priority, which would starve all later tests.
    with ThreadPoolExecutor(1) as thread:
        video = Video(thread.submit(film, tmp_path / name, 26, codec=KINDS[name]).result())
    frames = list(video.frames())
    assert shown(frames) == [(n, n) for n in range(26)]
    assert [frame.time for frame in frames] == pytest.approx([n / 25 for n in range(26)])
    assert (video.damage, video.missing_end) == ([], 0)
    assert shown(video.frames(start=(17, frames[17].time))) == [(n, n) for n in range(17, 26)]
    assert shown(video.seek(0.61)) == [(n, n) for n in range(15, 26)]
    assert [number_shown(pixels) for pixels in load_clip(video.path, 4)] == [3, 9, 16, 22]


def test_frames_after_a_bad_packet_keep_their_numbers(tmp_path):
    video = Video(spoil(film(tmp_path / "a.mp4", 100), 43))
    found = dict(shown(video.frames()))
    assert 90 <= len(found) < 100
    assert all(found[n] == n for n in (*range(40), *range(50, 100)))
    [(start, end)] = video.damage
    assert 1.5 <= start < end <= 2.0


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)])
def test_a_lost_twentieth_at_the_end_is_noticed(tmp_path, name, muxer):
    path = film(tmp_path / name, 600, codec="mjpeg", muxer=muxer, qmin="8", qmax="8")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 94 // 100])
    video = Video(path)
    count = sum(1 for _ in video.frames())
    assert video.missing_end == pytest.approx((600 - count) / 25, abs=0.2)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libvpx"), ("a.ts", "libx264"), ("a.mpg", "mpeg2video"), ("a.avi", "mjpeg")]
)
def test_a_hole_that_the_container_passes_over_is_noticed(tmp_path, name, codec):
    data = bytearray(film(tmp_path / name, 200, codec=codec).read_bytes())
    data[len(data) // 2 : len(data) // 2 + len(data) // 25] = bytes(len(data) // 25)
    (tmp_path / name).write_bytes(data)
    video = Video(tmp_path / name)
    found = shown(video.frames())
    assert found[-1] == (len(found) - 1, 199) != (199, 199)
    assert video.damage or video.missing_end


def test_trimmed_live_and_joined_recordings_are_healthy(tmp_path):
    whole = film(tmp_path / "whole.mp4", 60, g="30", sc_threshold="0")
    joined = tmp_path / "joined.ts"
    joined.write_bytes(2 * film(tmp_path / "part.ts", 32, codec="mpeg2video").read_bytes())
    for path, expected in {
        remux(whole, tmp_path / "trimmed.mp4", shift=1): range(25, 60),
        remux(whole, tmp_path / "late.ts", skip=7): range(30, 60),
        film(tmp_path / "live.mkv", 60, muxer={"live": "1"}): range(60),
    }.items():
        video = Video(path)
        assert shown(video.frames()) == list(enumerate(expected))
        assert (video.damage, video.missing_end) == ([], 0)
    assert [frame.time for frame in Video(joined).frames()] == pytest.approx([n / 25 for n in range(64)])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_varying_rate_is_sampled_by_time(tmp_path, name):
    video = Video(film(tmp_path / name, times=[*range(0, 2000, 40), *range(2000, 5001, 200)]))
    assert [(frame.number, frame.time) for frame in sample(video.frames(), 1)] == [
        *[(0, 0), (25, 1), (50, 2), (55, 3), (60, 4), (65, 5)]
    ]
    assert (video.damage, video.missing_end) == ([], 0)


def test_sampling_does_not_drift():
    frames = [SimpleNamespace(number=n, time=round(n * 1001 / 30_000, 6)) for n in range(30_000)]
    assert list(sample(frames, 1))[1000].number == 29_970
    assert len(list(sample(frames, 30))) == 30_000


def test_a_stated_rotation_is_applied(tmp_path):
    def turned(stream):
        stream.set_display_rotation(90)

    [frame] = Video(film(tmp_path / "a.mp4", 1, prepare=turned, paint=lambda _: corner)).frames()
    assert frame.pixels().shape == (64, 48, 3)
    assert frame.pixels()[-4, 4].min() > 200  # anticlockwise, the top left corner goes to the bottom left
    assert frame.pixels(32).shape == (32, 24, 3)


corner = np.pad(np.full((16, 16, 3), 255, np.uint8), ((0, 32), (0, 48), (0, 0)))


def test_hd_colours(tmp_path):
    import av

    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"x264-params": "colormatrix=bt709", "qp": "0"})
        stream.codec_context.width = stream.codec_context.height = 16
        red = np.repeat(np.uint8([63, 63, 63, 63, 102, 240]), 64).reshape(24, 16)  # Y, Cb and Cr by BT.709
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(red, "yuv420p")), *stream.encode()])
    [frame] = Video(tmp_path / "a.mp4").frames()
    assert frame.pixels()[8, 8].tolist() == pytest.approx([255, 0, 0], abs=3)


def test_what_is_no_video_is_refused(tmp_path):
    film(tmp_path / "other.ts", codec="mpeg2video")
    for content in ("", "broken", "ffconcat version 1.0\nfile other.ts\n"):
        (tmp_path / "a.mp4").write_text(content, encoding="utf-8")
        with pytest.raises(VideoError, match=r"a\.mp4"):
            list(Video(tmp_path / "a.mp4").frames())
