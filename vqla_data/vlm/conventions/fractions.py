"""`[0.61, 0.36, 0.92, 0.83]`, as fractions of the frame's own width and height."""

from vqla_data.vlm.convention import Convention, normalised

CONVENTION = Convention("fractions", normalised(1), "[x1, y1, x2, y2], each from 0 to 1", decimals=4)
