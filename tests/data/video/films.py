"""Videos whose frames show their own numbers, made by FFmpeg's encoders through PyAV."""

from fractions import Fraction

import av
import numpy as np


def numbered(number, size=(64, 48)):
    """Ten black or white bars, the bits of the number, over noise that gives the packets some size."""
    width, height = size
    pixels = np.random.default_rng(number).integers(0, 255, (height, width, 3), np.uint8)
    pixels[: height // 2] = 255 * (number >> (np.arange(width) * 10 // width) & 1)[None, :, None]
    return pixels


def number_shown(pixels):
    height, width = pixels.shape[:2]
    return sum(int(pixels[height // 4, (2 * bit + 1) * width // 20].mean() > 127) << bit for bit in range(10))


def film(path, frames=30, rate=25, codec="libx264", times=None, paint=numbered, muxer=None, prepare=None, **options):
    """`times` are in milliseconds, for a variable rate."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=muxer) as container:
        stream = container.add_stream(codec, rate=rate, options={"g": "10", "threads": "1"} | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = paint(0).shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times:
            encoder.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for number, stamp in enumerate(times or range(frames)):
            frame = av.VideoFrame.from_ndarray(paint(number), "rgb24")
            frame.pts = stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def spoil(path, packet, length=64):
    """Overwrite the start of one packet."""
    with av.open(str(path)) as container:
        position = [found.pos for found in container.demux(video=0)][packet]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * length)
    return path


def remux(source, path, shift=0, skip=0):
    """Copy the packets after the first `skip`. Those that `shift` moves before 0 s are hidden, as by a trim."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux(video=0) if packet.size][skip:]:
            ticks = round(shift / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - ticks, packet.dts - ticks, stream
            new.mux(packet)
    return path
