"""An answer drawn on its image."""

from pathlib import Path

from vqla_data.errors import UsageError
from vqla_data.images import load_image
from vqla_data.pages.boxes import PREDICTED, Drawn, draw_boxes
from vqla_data.schema import Box, Prediction
from vqla_data.store.atomic import atomic_file


def save_answer(image: Path, prediction: Prediction, out: Path) -> None:
    """Write a PNG. An answer without a box frames the whole image."""
    if out.suffix.lower() != ".png" or (out.exists() and out.samefile(image)):
        raise UsageError("--out must end in .png, and not be the image that is asked about.")
    pixels = load_image(image)
    label = f"{prediction.answer} {prediction.confidence or 0:.2f}" + (
        f": {prediction.note}" if prediction.note else ""
    )
    box = prediction.box or Box(0, 0, pixels.shape[1], pixels.shape[0])
    with atomic_file(out) as partial:
        draw_boxes(pixels, [Drawn(box, label, PREDICTED)]).save(partial, "PNG")
