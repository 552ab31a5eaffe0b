import hashlib
import json
import subprocess
import sys

import pytest
from huggingface_hub import DatasetCard

from tests.data.audit.sources import build, write_source
from vqla_data import build_dataset
from vqla_data.audit.card import render_card

VIDEOS = {"v01": ["hook", "grasper", "hook"], "v02": ["hook"]}


@pytest.fixture
def dataset(workspace, tmp_path):
    return build(write_source(tmp_path / "source", VIDEOS, frames=False), "2024")


def test_the_card_says_what_is_known_and_what_is_not(dataset, tmp_path):
    card = DatasetCard.load(dataset.folder / "README.md")
    assert (card.data.pretty_name, card.data.license) == ("2024", "unknown")
    assert "| train | 3 | 6 | 3 | 1 |" in card.text and "| hook | 2 | 1 |" in card.text
    assert "**Credit:** unknown" in card.text and "4 frames have no image" in card.text
    assert hashlib.sha256((dataset.folder / "qa.jsonl").read_bytes()).hexdigest() in card.text
    assert tmp_path.name not in card.text.replace("\\", "")


def test_cards_name_only_public_videos(workspace, tmp_path, cli):
    source = write_source(tmp_path / "source", {"Doe_Jane_v01": ["hook"], "Roe_4711": ["hook"]}, frames=False)
    for reader in ("voc", "m2cai"):
        folder = build_dataset(reader, source).folder
        cli("vqla-data", "card", reader)
        text = (folder / "README.md").read_text() + (folder / "croissant.json").read_text()
        assert "image-missing" in text and "Doe" not in text and "Roe" not in text
    public = build(write_source(tmp_path / "public", VIDEOS, frames=False), "public", reader="m2cai")
    assert "| v01 |" in (public.folder / "README.md").read_text()


def test_only_the_real_dataset_is_credited(dataset):
    real = dataset.manifest.model_copy(update={"reader": "m2cai", "collection": "m2cai"})
    assert "Jin et al." in render_card(real, [])
    drawn = render_card(real.model_copy(update={"collection": "m2cai-synthetic"}), [])
    assert "Jin" not in drawn and "synthetic" in drawn


def test_croissant_is_valid_and_loads_the_pairs(cli, dataset):
    import mlcroissant

    written = json.loads(cli("vqla-data", "card", dataset.name, "--json").stdout)
    loaded = mlcroissant.Dataset(written["croissant"])
    assert not loaded.metadata.issues.errors
    records = [(record["pairs/answer"].decode(), record["pairs/box"]) for record in loaded.records("pairs")]
    assert records == [(pair.answer, list(pair.box)) for pair in dataset.pairs()]


def test_the_card_imports_nothing_heavy():
    code = "import sys, vqla_data.audit.card; print({'numpy', 'cv2', 'jinja2', 'yaml'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
