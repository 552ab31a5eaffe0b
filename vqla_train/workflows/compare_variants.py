"""What a comparison is asked to run: from flags and a config file to the settings of each row."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator, Field, ValidationError

from vqla_data.errors import UsageError, first_few, nearest
from vqla_data.progress import say
from vqla_data.schema import Record
from vqla_data.store.records import explain
from vqla_train.runs.settings import flatten, full_key, setting_keys

MOST_VARIANTS = 1000
Settings = dict[str, Any]
R = TypeVar("R", bound=Record)
Count = Annotated[int, Field(gt=0, le=MOST_VARIANTS)]


def _choices(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


class Request(Record):
    """The keys of a config file that are about the comparison, and no setting of its runs."""

    datasets: Annotated[list[str], BeforeValidator(_choices)] = []
    methods: Annotated[list[str | Settings], BeforeValidator(_choices)] = []
    variants: list[Settings] = []
    seeds: Count | None = None
    against: str | None = None
    folds: int | None = Field(None, ge=2)
    scenario: Literal["vqacl"] | None = None


def take(record: type[R], layers: Sequence[Settings], section: str = "") -> R:
    """Remove a record's fields from layers of settings, of which the last wins. Keys may start with `section.`."""
    found = {
        name: layer.pop(key)
        for layer in layers
        for key in list(layer)
        if (name := key.removeprefix(f"{section}.")) in record.model_fields
    }
    try:
        return record(**found)
    except ValidationError as error:
        raise UsageError(f"A setting is not valid: {explain(error)}.") from error


class Variant(NamedTuple):
    """One row of the table."""

    label: str
    settings: Settings
    seeds: Sequence[int]

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.=+-]+", "_", self.label).strip("._")[:100] or "variant"


def shown_value(value: object) -> str:
    """A setting as tables show it. A path is cut to its last name, since folders may be named after patients."""
    return Path(text).name if "/" in (text := str(value)) else text


class _Given(NamedTuple):
    layer: int
    key: str
    value: Any


def _in_force(given: Sequence[_Given], defaults: Settings) -> dict[str, _Given]:
    """By its full key, the last value of each setting that this row has."""
    values, found = defaults | {one.key: one.value for one in given}, dict[str, _Given]()
    for one in given:
        if key := full_key(one.key, values):
            other = found.pop(key, one)
            if other.layer == one.layer and other.value != one.value:
                raise UsageError(f"'{other.key}' and '{one.key}' are one setting; give it once.")
            found[key] = one
    return found


def _refuse_unused(key: str, value: Any, variants: Sequence[Variant]) -> None:
    if any(full_key(key, variant.settings) for variant in variants):
        raise UsageError(f"Each row that has the setting '{key}' gives its own value; leave the common one out.")
    if len(_choices(value)) == 1 and full_key(key, {"method": "ft", "preset": "small"}):
        return say(f"None of these methods has a use for {key}.")
    known = (known.rpartition(".")[2].rstrip("_") for variant in variants for known in setting_keys(variant.settings))
    labels = first_few(variant.label for variant in variants)
    raise UsageError(f"There is no setting '{key}' for {labels}. {nearest(key.rpartition('.')[2], known)}")


def _expand(
    row: Settings, layers: Sequence[Settings], seeds: int | None, defaults: Settings, used: set[tuple[int, str]]
) -> list[Variant]:
    """A variant for each combination of values. Adds to `used` the keys that are in force, or that a layer replaces."""
    count, label = take(Request, [{"seeds": row.pop("seeds", seeds)}]).seeds or 1, row.pop("label", None)
    layers = [*layers, row]
    choices = [
        [_Given(at, key, one) for one in _choices(value)] for at, own in enumerate(layers) for key, value in own.items()
    ]
    if not 0 < math.prod(map(len, choices)) <= MOST_VARIANTS:
        raise UsageError(f"Give each setting a value, and sweep at most {MOST_VARIANTS:,} combinations at once.")
    variants = {}
    for given in itertools.product(*choices):
        applied = _in_force(given, defaults)
        settings = {one.key: one.value for one in applied.values()}
        for one in given:
            winner = applied.get(full_key(one.key, defaults | settings) or "")
            used |= {(one.layer, one.key)} if winner and layers[winner.layer] is not row else set()
        details = [
            f"{key}={shown_value(value)}"
            for at, key, value in applied.values()
            if key != "method" and (len(_choices(layers[at][key])) > 1 or (layers[at] is row and label is None))
        ]
        name = " ".join([shown_value(settings["method"]) if label is None else str(label), *details])
        below = {
            key: value for key, value in defaults.items() if full_key(key, defaults | settings) not in (None, *applied)
        }
        variants[repr(settings)] = Variant(name, below | settings, range(count))
    for key in row:
        if not any(full_key(key, variant.settings) for variant in variants.values()):
            _refuse_unused(key, row[key], list(variants.values()))
    return list(variants.values())


def make_variants(
    methods: Sequence[str | Mapping[str, Any]],
    layers: Sequence[Settings],
    seeds: int | None = None,
    defaults: Callable[[str], Settings] = lambda _: {},
) -> list[Variant]:
    """The rows of a comparison. A setting with several values, as a list or between commas, gives a row for each.

    Args:
        methods: Each is a name, or a mapping of `method`, and perhaps `label`, `seeds` and settings of its own.
        layers: Settings for all the methods that have them. A later layer overrides an earlier one, in whichever
            spelling, and a method's own settings override them all. None goes unused in silence.
        seeds: How many, for the methods that do not say. Default: 1.
        defaults: By the method's name, settings below all those.
    """
    rows = [flatten({"method": row} if isinstance(row, str) else row) for row in methods]
    if not all(isinstance(row.get("method"), str) for row in rows):
        raise UsageError("Each of the variants needs a method.")
    if own := [key for key in ("seed", "method") if any(key in layer for layer in layers)]:
        raise UsageError(f"A comparison takes --{own[0]}s, not the setting '{own[0]}'.")
    if any("seed" in row for row in rows):
        raise UsageError("A variant takes `seeds`, which is their number, and not `seed`.")
    if seeds and rows and all("seeds" in row for row in rows):
        raise UsageError("Each of the variants has its own number of seeds; leave --seeds out, or remove theirs.")
    variants, used = dict[str, Variant](), set[tuple[int, str]]()
    for variant in (one for row in rows for one in _expand(row, layers, seeds, defaults(row["method"]), used)):
        if variants.setdefault(variant.folder.casefold(), variant) is not variant:
            raise UsageError(f"Two variants are named like '{variant.label}'; remove one, or give each a label.")
        if len(variants) > MOST_VARIANTS:
            raise UsageError(f"That is over {MOST_VARIANTS:,} rows; compare fewer at once.")
    for at, layer in enumerate(layers):
        for key in (key for key in layer if (at, key) not in used):
            _refuse_unused(key, layer[key], list(variants.values()))
    return list(variants.values())
