"""Model files, from a folder or the Hugging Face hub. The local cache comes first, so a second use needs no network."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from vqla_data.errors import VqlaError

CONFIG, WEIGHTS, SHARD_INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"


def optional_file(model: str | Path, name: str, download: bool = True) -> Path | None:
    """A file of a model (a hub id, or a `Path` to a folder), or None if it has none of that name."""
    if isinstance(model, Path):
        return model / name if (model / name).is_file() else None
    from huggingface_hub import (
        constants,
        errors,
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    try:
        cached = try_to_load_from_cache(model, name)
        if cached is not None or not download:
            return Path(cached) if isinstance(cached, str) else None
        # One attempt first: the download itself would retry an unreachable hub for half a minute.
        with suppress(errors.RemoteEntryNotFoundError):
            get_hf_file_metadata(hf_hub_url(model, name), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        return Path(hf_hub_download(model, name))
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise VqlaError(
            f"'{model}' is neither a folder nor a model that the Hugging Face hub gives you; check the name, or log "
            "in with `hf auth login` if the model is private or gated."
        ) from error
    except Exception as error:  # the hub's HTTP client has errors of its own, which differ between releases
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 404:  # as mirrors say it
            return None
        raise VqlaError(
            f"{name} of '{model}' could not be downloaded from the Hugging Face hub ({type(error).__name__}); connect "
            "once with enough free disk space, or copy the hub's cache (HF_HOME) from a machine that has the model."
        ) from error


def hub_file(model: str | Path, name: str) -> Path:
    """A file that the model must have, such as `hub_file("google-bert/bert-base-uncased", "tokenizer.json")`."""
    if path := optional_file(model, name):
        return path
    raise VqlaError(f"'{model}' has no {name}; give a model as `transformers` or `timm` saves it, with safetensors.")


def read_settings(path: Path) -> dict[str, Any]:
    """One of a model's JSON files."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise VqlaError(f"{path} is damaged ({error}); delete it, and download or copy the model again.") from error


def is_timm(folder: Path) -> bool:
    """Whether a model's folder is in the format of `timm`, not of `transformers`."""
    return "architecture" in read_settings(folder / CONFIG)


def model_files(model: str | Path, download: bool = True) -> list[Path]:
    """The configuration, then the weights. Without `download`, an empty list if they are not all on this machine."""
    find = partial(optional_file, model, download=download)
    names = [CONFIG, WEIGHTS]
    if not find(WEIGHTS) and (index := find(SHARD_INDEX)):
        names[1:] = [SHARD_INDEX, *sorted({Path(shard).name for shard in read_settings(index)["weight_map"].values()})]
    if not download and not all(map(find, names)):
        return []
    return [hub_file(model, name) for name in names]
