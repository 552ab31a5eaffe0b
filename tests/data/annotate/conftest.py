import pytest

from tests.data.annotate.sources import write_footage, write_m2cai
from vqla_data import build_dataset


@pytest.fixture
def m2cai(workspace):
    write_m2cai(workspace.raw("m2cai"))
    return build_dataset("m2cai")


@pytest.fixture
def footage(workspace):
    write_footage(workspace.raw("video"))
    return build_dataset("video")


@pytest.fixture(scope="module")
def running_browser():
    from tests.data.annotate.harness import chromium

    with chromium() as running:
        yield running


@pytest.fixture
def browser(running_browser):
    yield running_browser
    for context in running_browser.contexts:
        context.close()
