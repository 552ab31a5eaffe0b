import huggingface_hub.constants
import pytest

from vqla_data import VqlaError
from vqla_data.runtime.hub import hub_file, model_files


@pytest.fixture
def offline_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path


def test_an_unreachable_hub_is_one_sentence(offline_cache):
    assert model_files("lab/net", download=False) == []
    with pytest.raises(VqlaError, match=r"^config\.json of 'lab/net' could not be downloaded[^\n]*\.$"):
        hub_file("lab/net", "config.json")


def test_a_cached_file_needs_no_request(offline_cache, monkeypatch):
    model, commit = offline_cache / "models--lab--net", 40 * "a"
    for name, text in {"refs/main": commit, f"snapshots/{commit}/config.json": "{}"}.items():
        (model / name).parent.mkdir(parents=True)
        (model / name).write_text(text, encoding="utf-8")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    assert hub_file("lab/net", "config.json").read_bytes() == b"{}"


def test_sharded_weights_stay_inside_the_folder(tmp_path):
    index = '{"weight_map": {"a": "2.safetensors", "b": "../1.safetensors", "c": "2.safetensors"}}'
    names = ["config.json", "model.safetensors.index.json", "1.safetensors", "2.safetensors"]
    for name in names:
        (tmp_path / name).write_text(index, encoding="utf-8")
    assert model_files(tmp_path) == [tmp_path / name for name in names]
