"""Which data a plan holds."""

import hashlib
from collections.abc import Sequence
from typing import Any

from vqla_data.features.recipe import Recipe
from vqla_data.store.dataset import PAIRS
from vqla_train.core.stage import Samples


def whole_splits(parts: Sequence[Samples]) -> list[Samples]:
    """One of the samples of each dataset and split."""
    return list({(part.dataset.name, part.split): part for part in parts}.values())


def data_digests(parts: Sequence[Samples], recipe: Recipe | None) -> dict[str, str]:
    """By dataset: a digest that changes with its pairs, its pictures or the backbone."""
    digests: dict[str, Any] = {}
    for part in whole_splits(parts):
        digest = digests.setdefault(part.dataset.name, hashlib.sha256(part.dataset.manifest.checksums[PAIRS].encode()))
        if recipe:
            file = part.features(recipe)
            digest.update(repr((recipe.name, file.revision, sorted(file.fingerprints))).encode())
    return {name: digest.hexdigest()[:16] for name, digest in digests.items()}
