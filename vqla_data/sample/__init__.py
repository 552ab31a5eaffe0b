"""A small synthetic sample in the layouts of the three surgical datasets."""

from vqla_data.sample.layouts import draw_sample

__all__ = ["draw_sample"]
