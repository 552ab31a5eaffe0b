"""Continual learners for surgical visual question localized-answering."""

from typing import TYPE_CHECKING

from vqla_data.lazy import lazy_exports

if TYPE_CHECKING:
    from vqla_train.comparison.run import compare as compare
    from vqla_train.engine.evaluation import evaluate as evaluate
    from vqla_train.engine.results import load_results as load_results
    from vqla_train.engine.sequence import run_sequence as run_sequence
    from vqla_train.engine.trained import load_model as load_model

__getattr__ = lazy_exports(
    __name__,
    compare="comparison.run",
    evaluate="engine.evaluation",
    load_model="engine.trained",
    load_results="engine.results",
    run_sequence="engine.sequence",
)
