"""An answer drawn on its image."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from vqla_data.pages.boxes import PREDICTED, Drawn, draw_boxes
from vqla_data.schema import Prediction

CAPTION_COLUMNS = 60


def draw_answer(pixels: np.ndarray, question: str, prediction: Prediction) -> Image.Image:
    """The RGB picture with the answer's box, above a caption with the question, the answer and any note."""
    answer = f"{prediction.answer} {prediction.confidence or 0:.2f}"
    picture = draw_boxes(pixels, [Drawn(prediction.box, answer, PREDICTED)] if prediction.box else [])
    size = max(10, round(1.7 * picture.width / CAPTION_COLUMNS))
    lines = (f"Q: {question}", f"A: {answer}", prediction.note or "")
    caption = "\n".join(textwrap.fill(line, CAPTION_COLUMNS, max_lines=4) for line in lines if line)
    font, corner = ImageFont.load_default(size), (size // 2, picture.height + size // 2)
    bottom = ImageDraw.Draw(picture).multiline_textbbox(corner, caption, font)[3] + size // 2
    page = ImageOps.expand(picture, (0, 0, 0, int(bottom) - picture.height), "white")
    ImageDraw.Draw(page).multiline_text(corner, caption, "black", font)
    return page
