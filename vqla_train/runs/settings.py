"""From a preset, a config file and `--set` to a `RunConfig`."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vqla_data.errors import UsageError, first_few, nearest
from vqla_data.progress import say
from vqla_data.schema import Record
from vqla_data.store.outputs import user_path
from vqla_data.store.records import explain
from vqla_train.core.code import split_reference, without_folder
from vqla_train.core.registry import absolute
from vqla_train.engine.config import RunConfig, TrainConfig
from vqla_train.methods import get_method
from vqla_train.models import get_model, model_names
from vqla_train.runs.stored_config import without_file

DEFAULT_METHOD = "cs-vqla"
DEFAULT_MODEL = "visualbert"
DEFAULT_PRESETS = {"cuda": "paper", "cpu": "grounder"}
"""A preset that is named after a model is that model's; any other is `DEFAULT_MODEL`'s, unless a model is given."""
ARCHITECTURE = "model.architecture"
SPELLINGS = {"lambda": "lambda_", "lr": "learning_rate", "model": "architecture"}


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def read_config_file(path: Path) -> dict[str, Any]:
    """A TOML file, or by its bare name one that ships with the package."""
    shipped = Path(str(files("vqla_train") / "configs"))
    path = user_path(path) if str(path).startswith("~") else path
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
    gathered: dict[str, Any] = {}
    for source in (flatten(read_config_file(config) if config else {}), parse_assignments(assignments or ()), given):
        # In order of precedence, since of two spellings of one key the later counts.
        gathered = {key: value for key, value in gathered.items() if key not in source} | source
    return gathered


def _choices(values: Mapping[str, Any]) -> tuple[str, str | None, str | None]:
    """The method and, if it trains a network, the model and the preset. They decide which other settings exist."""
    method = str(values.get("method") or DEFAULT_METHOD)
    if not get_method(method).uses_preset:
        return method, None, None
    named = [str(value) for key, value in values.items() if key in ("model", "architecture", ARCHITECTURE) and value]
    default = get_method(method).default_preset or DEFAULT_PRESETS.get(_device(values.get("device")), "")
    preset = str(values.get("preset") or default)
    model = named[-1] if named else preset if preset in model_names() else DEFAULT_MODEL
    presets = list(get_model(model).presets)
    if preset not in presets and values.get("preset") and len(presets) > 1:
        others = [] if named else [name for name in model_names() if name in get_model(name).presets]
        whose = f" for {without_folder(model)}" if named else ""
        known = ", or ".join([" or ".join(sorted(presets)), *others])
        raise UsageError(f"There is no preset '{preset}'{whose}: give {known}.")
    return method, model, preset if preset in presets else presets[0]


def setting_keys(values: Mapping[str, Any]) -> list[str]:
    """Every full key that a run with these settings uses."""
    method, model, _ = _choices(values)
    learner = get_method(method)
    sections: dict[str, type[Record]] = {"settings": learner.Settings}
    keys = ["method", "preset", "seed", "device", "backbone"]
    if model:
        sections |= {"model": get_model(model).Config, "train": TrainConfig}
        keys.append(ARCHITECTURE)
    keys += [f"{name}.{field}" for name, record in sections.items() for field in record.model_fields]
    return [key for key in keys if key not in learner.unused_settings]


def full_key(key: str, values: Mapping[str, Any]) -> str | None:
    """The setting that a key means, such as `train.epochs` for `epochs`, or None if the run has no use for it.

    Args:
        key: With or without its section. A method's own settings come before the model's and the loop's.
        values: The run's settings, of which `method`, `model`, `preset` and `device` matter.
    """
    return _match(key, setting_keys(values), str(values.get("method") or DEFAULT_METHOD))


def _match(key: str, known_keys: Sequence[str], method: str) -> str | None:
    section, _, name = key.replace("-", "_").rpartition(".")
    name = SPELLINGS.get(name, name)
    section = "settings" if section == method.replace("-", "_") else section
    fits = (known for known in known_keys if known.rpartition(".")[2] == name)
    return next((known for known in fits if section in ("", known.rpartition(".")[0])), None)


def _by_full_key(values: Mapping[str, Any], choices: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse a key that no run has, and name those of fine-tuning that this one has no use for."""
    method, keys, found, unused = choices["method"], setting_keys(choices), {}, []
    for key, value in values.items():
        if known := _match(key, keys, method):
            found[known] = value
        elif full_key(key, {"preset": "small", **choices, "method": "ft"}):
            unused.append(key)
        elif key.rpartition(".")[2] in ("composition", "fold", "groups"):
            raise UsageError(f"The setting '{key}' needs --scenario vqacl.")
        elif "model" in choices and full_key(key, {"method": "ft", "preset": "small"}):
            raise UsageError(
                f"{without_folder(choices['model'])} has no setting '{key}'; for VisualBERT's, add --preset small."
            )
        else:
            names = (known.rpartition(".")[2].rstrip("_") for known in keys)
            learner = f"{method} on {without_folder(choices['model'])}" if "model" in choices else method
            raise UsageError(f"{learner} has no setting '{key}'. {nearest(key.rpartition('.')[2], names)}")
    if unused:
        say(f"{method} has no use for {first_few(unused, 20)}.")
    return found


def _device(wanted: str | None) -> str:
    """A GPU that is asked for need not be on this machine: the run may go to a cluster."""
    if wanted not in (None, "auto"):
        return wanted
    from vqla_data.runtime.devices import pick_device

    return pick_device().type


def _named_again(flag: str, stored: str, given: object) -> str:
    """The stored method or model. A run's folder may come from anyone, so it never decides which file is run."""
    if given is None and split_reference(stored):
        raise UsageError(
            f"This run needs its own code, which runs only when you name it: add --{flag} {without_file(stored)}."
        )
    if given is not None and without_file(str(given)) != without_file(stored):
        raise UsageError(f"The run's {flag} is {without_file(stored)}, and it cannot be another; correct --{flag}.")
    return str(given or stored)


def _stored_choices(values: Mapping[str, Any], base: RunConfig) -> dict[str, Any]:
    choices = {"method": _named_again("method", base.method, values.get("method"))}
    if base.model:
        model = next((values[key] for key in ("model", "architecture", ARCHITECTURE) if key in values), None)
        choices["model"] = _named_again("model", base.model.architecture, model)
    return choices


def make_config(values: Mapping[str, Any], base: RunConfig | None = None) -> RunConfig:
    """A run's settings, checked.

    Args:
        values: What `--set` takes. None means not given, and of two spellings of one key the later counts.
        base: A stored run's settings, to start from in place of a preset's.
    """
    values = {key: value for key, value in flatten(values).items() if value is not None}
    method, model, preset = _choices(values | {"preset": None} | _stored_choices(values, base) if base else values)
    learner, preset = get_method(method), base.preset if base and model else preset
    given = _by_full_key(values, {"method": method, "device": "cpu"} | ({"model": model} if model else {}))
    tree: dict[str, Any] = base.model_dump() if base else {"settings": {}}
    if model and not base:
        defaults = get_model(model).presets[str(preset)]
        tree |= {"model": dict(defaults.model), "train": dict(defaults.train)}
    for key, value in given.items():
        section, _, name = key.rpartition(".")
        (tree[section] if section else tree)[name] = value
    if base and model and given.get("preset", preset) != preset:
        raise UsageError(f"The run's preset is {preset}, and it cannot be another; leave --preset out.")
    tree |= {"method": absolute(method), "preset": preset, "backbone": tree.get("backbone") and str(tree["backbone"])}
    tree["device"] = _device(given.get("device")) if learner.uses_torch else "cpu"
    try:
        tree["settings"] = learner.Settings(**tree["settings"]).model_dump()
        if model:
            tree["model"].pop("architecture", None)
            tree["model"] = {"architecture": absolute(model), **get_model(model).Config(**tree["model"]).model_dump()}
        else:
            tree |= {"model": None, "train": None}
        return RunConfig(**tree)
    except ValidationError as error:
        raise UsageError(f"A setting is not valid: {explain(error)}.") from error
