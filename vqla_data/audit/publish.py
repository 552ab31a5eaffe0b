"""`vqla-data card`."""

import json
from pathlib import Path

from vqla_data.audit.card import render_card
from vqla_data.audit.croissant import render_croissant
from vqla_data.store.atomic import locked, write_text
from vqla_data.store.dataset import Dataset

CROISSANT = "croissant.json"


def write_cards(dataset: Dataset, croissant: bool = True) -> dict[str, Path]:
    """Write the card and the Croissant metadata beside the files that they describe, and give their paths."""
    paths = {"card": dataset.folder / "README.md"}
    with locked(dataset.folder):
        findings = dataset.findings()
        write_text(paths["card"], render_card(dataset.manifest, findings))
        if croissant:
            paths["croissant"] = dataset.folder / CROISSANT
            metadata = render_croissant(dataset.manifest, findings, any(pair.box for pair in dataset.pairs()))
            write_text(paths["croissant"], json.dumps(metadata, indent=2) + "\n")
    return paths
