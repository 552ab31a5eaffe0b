"""The rows of a comparison, from flags and a config file."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from vqla_data.errors import UsageError
from vqla_train.runs.settings import flatten, full_key

MOST_VARIANTS = 1000


class Variant(NamedTuple):
    label: str
    values: dict[str, Any]
    seeds: int | None = None

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.=+-]+", "_", self.label).strip("._")[:100] or "variant"


def _choices(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list) else [value]


def make_variants(rows: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> list[Variant]:
    """Each row names a `method`, and may have a `label`, a number of `seeds` and settings of its own.

    A common setting applies to the methods that have it. One with several values, as a list or between commas,
    is swept.
    """
    if not rows:
        raise UsageError("Name the methods with --methods, or give a --config that does.")
    if not all(isinstance(row, Mapping) and isinstance(row.get("method"), str) for row in rows):
        raise UsageError("Each of the variants needs a method.")
    common = flatten(settings)
    if own := [key for key in common if key in ("seed", "method")]:
        raise UsageError(f"A comparison takes --{own[0]}s, not the setting '{own[0]}'.")
    if unused := [key for key in common if not any(full_key(key, {**common, **row}) for row in rows)]:
        raise UsageError(f"None of these methods has a setting '{unused[0]}'; `vqla-train methods NAME` lists them.")
    variants = []
    for row in rows:
        method = row["method"]
        own_values = flatten({key: value for key, value in row.items() if key not in ("label", "seeds")})
        values = {
            key: _choices(value)
            for key, value in (common | own_values).items()
            if full_key(key, common | own_values) or key in own_values
        }
        for chosen in itertools.product(*values.values()):
            picked = dict(zip(values, chosen, strict=True))
            named = [key for key in values if len(values[key]) > 1 or (key in own_values and "label" not in row)]
            details = (f"{key}={picked[key]}" for key in named if key != "method")
            variants.append(Variant(" ".join([str(row.get("label", method)), *details]), picked, row.get("seeds")))
            if len(variants) > MOST_VARIANTS:
                raise UsageError(f"That is over {MOST_VARIANTS:,} combinations of settings; sweep fewer at once.")
    if len({variant.folder.casefold() for variant in variants}) < len(variants):
        raise UsageError("Two variants have the same name; remove one, or give each a label.")
    return variants


def seeded_runs(
    methods: Sequence[str | Mapping[str, Any]], settings: Mapping[str, Any], seeds: int
) -> dict[str, Variant]:
    """Every run by its folder's name. Seed by seed, so that a comparison that is stopped early has every method."""
    variants = make_variants([{"method": row} if isinstance(row, str) else row for row in methods], settings)
    counts = [seeds if variant.seeds is None else variant.seeds for variant in variants]
    if not all(isinstance(count, int) and 0 < count <= MOST_VARIANTS for count in counts):
        raise UsageError(f"--seeds is how many seeds to run: 1 to {MOST_VARIANTS:,}.")
    return {
        f"{variant.folder}-seed{seed}": Variant(variant.label, variant.values | {"seed": seed})
        for seed in range(max(counts))
        for variant, count in zip(variants, counts, strict=True)
        if seed < count
    }
