import pytest

from tests.train.manual import example
from tests.train.tiny import generate_stages
from vqla_data import Workspace


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """A workspace with the datasets one, two and three. Tests must not change them."""
    return generate_stages(Workspace(tmp_path_factory.mktemp("stages")))


@pytest.fixture
def no_report(monkeypatch):
    """Skip a run's page, which takes longer to draw than a tiny run to train."""
    monkeypatch.setattr("vqla_train.report.run.write_run_report", lambda *_: None)


@pytest.fixture
def no_charts(monkeypatch):
    """Leave the files of a report's charts empty, for the same reason."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture(scope="session")
def manual_model(tmp_path_factory):
    """The manual's model, as `--model` takes it."""
    file = tmp_path_factory.mktemp("own") / "mine.py"
    file.write_text(example("new-model.md"), encoding="utf-8")
    return f"{file}:Net"
