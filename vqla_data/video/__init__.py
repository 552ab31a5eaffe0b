"""Video files: decoding by timestamps, sampling, and tracks of keyframes. PyAV is imported on first use."""

from vqla_data.video.decoding import VIDEO_SUFFIXES, Damage, Video, VideoFrame, is_video
from vqla_data.video.packets import VideoError
from vqla_data.video.sampling import load_clip, sample, with_spans

__all__ = [
    "VIDEO_SUFFIXES",
    "Damage",
    "Video",
    "VideoError",
    "VideoFrame",
    "is_video",
    "load_clip",
    "sample",
    "with_spans",
]
