"""`vqla-data card`."""

import json
from pathlib import Path

from vqla_data.audit.card import render_card
from vqla_data.audit.croissant import render_croissant
from vqla_data.store.atomic import locked, write_text
from vqla_data.store.dataset import Dataset


def write_cards(dataset: Dataset) -> dict[str, Path]:
    """Write the card and the Croissant metadata beside the files that they describe, and give their paths."""
    paths = {"card": dataset.folder / "README.md", "croissant": dataset.folder / "croissant.json"}
    with locked(dataset.folder):
        findings = dataset.findings()
        croissant = render_croissant(dataset.manifest, findings, any(pair.box for pair in dataset.pairs()))
        write_text(paths["card"], render_card(dataset.manifest, findings))
        write_text(paths["croissant"], json.dumps(croissant, indent=2) + "\n")
    return paths
