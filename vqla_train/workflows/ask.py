"""`vqla-train ask`."""

from contextlib import nullcontext
from pathlib import Path

from vqla_data.errors import UsageError
from vqla_data.images import load_image
from vqla_data.schema import Prediction
from vqla_data.store.outputs import output, user_path
from vqla_data.store.workspace import WorkspaceLike
from vqla_train.report.drawing import draw_answer
from vqla_train.runs.trained_model import load_model


def ask_about(
    run: Path | str,
    image: Path | str,
    question: str,
    out: Path | str | None = None,
    workspace: WorkspaceLike = None,
    *,
    method: str | None = None,
    model: str | None = None,
) -> Prediction:
    """Answer one question and, with `out`, draw it as a PNG. The other arguments are those of `load_model`."""
    if out and Path(out).suffix.lower() != ".png":
        raise UsageError("--out must end in .png.")
    pixels = load_image(user_path(image))
    with output(out, workspace) if out else nullcontext() as partial:
        prediction = load_model(run, workspace, method=method, model=model).ask(pixels, question)
        if partial:
            draw_answer(pixels, question, prediction).save(partial, "PNG")
    return prediction
