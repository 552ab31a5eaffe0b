import re
from pathlib import Path

from tests.train.tiny import NAMES, TINY
from vqla_train import methods, run_sequence
from vqla_train.core.results import load_predictions


def test_the_manual_s_method_trains_and_its_setting_matters(stages, no_report, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/new-method.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(code.splitlines()) <= 30
    monkeypatch.setattr(methods.METHODS, "registered", {})
    exec(code, {"__name__": "example"})

    def predictions(out, **settings):
        return load_predictions(run_sequence(NAMES[:2], TINY, out=tmp_path / out, workspace=stages, **settings), "one")

    off, on = (predictions(f"w{weight}", method="feature-pull", weight=weight) for weight in (0, 30))
    assert off == predictions("ft", method="ft") != on
