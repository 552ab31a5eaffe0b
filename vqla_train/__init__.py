"""Continual learners for surgical visual question localized-answering."""

from typing import TYPE_CHECKING

from vqla_data.lazy import lazy_exports

if TYPE_CHECKING:
    from vqla_train.core.results import load_results as load_results
    from vqla_train.runs.evaluation import evaluate as evaluate
    from vqla_train.runs.trained_model import load_model as load_model
    from vqla_train.workflows.compare import compare as compare
    from vqla_train.workflows.sequence import run_sequence as run_sequence

__getattr__ = lazy_exports(
    __name__,
    compare="workflows.compare",
    evaluate="runs.evaluation",
    load_model="runs.trained_model",
    load_results="core.results",
    run_sequence="workflows.sequence",
)
