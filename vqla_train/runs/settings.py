"""From a preset, a config file and `--set` to a `RunConfig`."""

import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationError

from vqla_data.errors import UsageError, nearest
from vqla_data.schema import Record
from vqla_data.store.records import explain
from vqla_train.engine.config import PRESETS, ModelConfig, RunConfig, TrainConfig
from vqla_train.methods import get_method
from vqla_train.scenarios.vqacl_config import VqaclConfig

DEFAULT_METHOD = "cs-vqla"
TOP_LEVEL = ("method", "preset", "seed", "device", "backbone")
SPELLINGS = {"lambda": "lambda_", "lr": "learning_rate"}


def _completed(config: RunConfig) -> RunConfig:
    return config.model_copy(update={"settings": dict(get_method(config.method).implied_settings) | config.settings})


StoredConfig = Annotated[RunConfig, AfterValidator(_completed)]
"""A run's config as its files hold it. They may be older than some of the method's settings."""


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def read_config_file(path: Path) -> dict[str, Any]:
    """A TOML file, or by its bare name one that ships with the package."""
    shipped = Path(str(files("vqla_train") / "configs"))
    if not path.exists() and (shipped / f"{path.stem}.toml").exists() and path.parent == Path():
        path = shipped / f"{path.stem}.toml"
    if not path.is_file():
        raise UsageError(f"There is no config {path}. {nearest(path.stem, (f.stem for f in shipped.glob('*.toml')))}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a TOML file in UTF-8: {error}.") from error


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts. Values stay text; each setting's own type reads them."""
    parsed = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not '{assignment}'.")
        parsed[key.strip()] = value.strip()
    return parsed


def gather(config: Path | None, assignments: Iterable[str] | None, **flags: object) -> dict[str, Any]:
    """A command's settings: the file's, then `--set`, then the flags that were given."""
    given = {key: value for key, value in flags.items() if value is not None}
    return flatten(read_config_file(config) if config else {}) | parse_assignments(assignments or ()) | given


def setting_keys(method: str) -> list[str]:
    """Every full key that a run of this method takes."""
    sections: dict[str, type[Record]] = {
        "settings": get_method(method).Settings,
        "model": ModelConfig,
        "train": TrainConfig,
        "vqacl": VqaclConfig,
    }
    return [*TOP_LEVEL, *(f"{name}.{field}" for name, record in sections.items() for field in record.model_fields)]


def full_key(key: str, method: str) -> str | None:
    """The setting that a key means: `train.epochs` for `epochs`. A method's own settings come first."""
    section, _, name = key.replace("-", "_").rpartition(".")
    name = SPELLINGS.get(name, name)
    section = "settings" if section == method.replace("-", "_") else section
    fits = (known for known in setting_keys(method) if known.rpartition(".")[2] == name)
    return next((known for known in fits if section in ("", known.rpartition(".")[0])), None)


def _by_full_key(values: Mapping[str, Any], method: str) -> dict[str, Any]:
    found = {}
    for key, value in flatten(values).items():
        if (known := full_key(key, method)) is None:
            names = (known.rpartition(".")[2].rstrip("_") for known in setting_keys(method))
            raise UsageError(f"{method} has no setting '{key}'. {nearest(key.rpartition('.')[2], names)}")
        found[known] = value
    return found


def _device(wanted: str | None) -> str:
    """A GPU that is asked for need not be on this machine: the run may go to a cluster."""
    if wanted not in (None, "auto"):
        return wanted
    from vqla_data.runtime.devices import pick_device

    return pick_device().type


def make_config(values: Mapping[str, Any], base: RunConfig | None = None) -> RunConfig:
    """The preset's settings, or those of `base`, changed by `values`, in which None means not given."""
    values = {key: value for key, value in values.items() if value is not None}
    method = str(values.get("method") or (base.method if base else DEFAULT_METHOD))
    learner, given = get_method(method), _by_full_key(values, method)
    device = given["device"] = _device(given.get("device")) if learner.uses_torch else "cpu"
    if base:
        tree = base.model_dump()
    else:
        preset = given.get("preset", "paper" if device == "cuda" else "small")
        architecture = given.get("model.architecture", "visualbert")
        if (architecture, preset) not in PRESETS:
            raise UsageError(
                f"There is no preset '{preset}' for '{architecture}': paper or small, visualbert or vl-t5."
            )
        sections = {name: dict(section) for name, section in PRESETS[architecture, preset].items()}
        tree = {"method": method, "preset": preset, "settings": {}, **sections}
    for key, value in given.items():
        section, _, name = key.rpartition(".")
        if section:
            tree[section] = (tree.get(section) or {}) | {name: value}
        else:
            tree[name] = value
    try:
        tree["settings"] = learner.Settings(**tree["settings"]).model_dump()
        return RunConfig(**tree)
    except ValidationError as error:
        raise UsageError(f"A setting is not valid: {explain(error)}.") from error
