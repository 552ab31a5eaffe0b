import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.nn import functional

from tests.data.features.helpers import lowest_cosine, tiny_resnet
from tools.benchmarks.extract import baseline_features
from tools.benchmarks.extract_frames import draw_picture, save_random_model
from vqla_data import UsageError, VqlaError
from vqla_data.features import winograd
from vqla_data.features.backbone import Backbone
from vqla_data.features.recipe import DINOV2_SMALL, RESNET18, Recipe, recipe_for
from vqla_data.images import load_image
from vqla_data.runtime import devices

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
SMALL = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}


def pillow_pixels(picture, recipe):
    resized = Image.fromarray(picture).resize(recipe.size[::-1], Image.Resampling[recipe.resample.upper()])
    return torch.tensor((np.array(resized) / 255 - recipe.mean) / recipe.std).float().permute(2, 0, 1)[None]


@pytest.fixture(params=[*DEVICES, "cpu with bf16"])
def hardware(request, monkeypatch):
    """A device. Any CPU can compute as one with bf16 does, if slowly."""
    if request.param == "cpu with bf16":
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    return request.param.split()[0]


def test_resnet18_on_real_frames_matches_plain_float32(real_data, hardware):
    model = transformers.ResNetModel.from_pretrained(RESNET18.files()[0].parent).eval()
    paths = (
        sorted(real_data.glob("m2cai*/JPEGImages/*0.jpg"))[::300] + sorted(real_data.glob("endovis18-v*/**/*.png"))[:2]
    )
    found = Backbone(RESNET18, hardware).embed([load_image(path) for path in paths]).cpu()
    assert found.shape == (len(paths), 25, 512)
    assert lowest_cosine(found, [baseline_features(model, path) for path in paths]) >= 0.999


@torch.no_grad()
def test_dinov2_small_on_a_real_frame_matches_plain_float32(real_data, hardware):
    model = transformers.AutoModel.from_pretrained(DINOV2_SMALL.files()[0].parent).eval()
    picture = load_image(min(real_data.glob("m2cai*/JPEGImages/*0.jpg")))
    states = model(pillow_pixels(picture, DINOV2_SMALL), output_hidden_states=True).hidden_states
    expected = torch.cat([functional.layer_norm(states[layer][:, 1:], (384,)) for layer in DINOV2_SMALL.layers], 2)
    assert lowest_cosine(Backbone(DINOV2_SMALL, hardware).embed([picture]).cpu(), expected) >= 0.999


@pytest.mark.parametrize(
    ("config", "prefix", "options"),
    [
        (transformers.Dinov2Config(**SMALL), 1, {}),
        (transformers.Dinov2WithRegistersConfig(**SMALL, num_register_tokens=4), 5, {}),
        (transformers.ViTConfig(**SMALL), 1, {"interpolate_pos_encoding": True}),
        (transformers.CLIPConfig(vision_config=SMALL, text_config=SMALL), 1, {"interpolate_pos_encoding": True}),
    ],
    ids=lambda value: getattr(value, "model_type", ""),
)
@torch.no_grad()
def test_a_transformer_gives_the_patch_tokens_of_the_whole_model(tmp_path, config, prefix, options):
    model, picture = save_random_model(tmp_path, config), draw_picture(0, (500, 300))
    recipe = recipe_for(tmp_path).model_copy(update={"layers": (1, 3)})
    encoder = getattr(model, "vision_model", model)
    states = encoder(pillow_pixels(picture, recipe), output_hidden_states=True, **options).hidden_states
    expected = torch.cat([functional.layer_norm(states[layer][:, prefix:], (16,)) for layer in (1, 3)], 2)
    found = Backbone(recipe).embed([picture])
    assert found.shape == (1, recipe.grid[0] * recipe.grid[1], 32)
    assert lowest_cosine(found, expected) >= 0.999


@pytest.mark.parametrize(
    "config",
    [
        transformers.ResNetConfig(layer_type="basic", depths=[1] * 4, hidden_sizes=[64, 8, 16, 24]),
        transformers.ConvNextConfig(depths=[1] * 4, hidden_sizes=[8, 8, 16, 24]),
        transformers.SwinConfig(depths=[1] * 4, embed_dim=4, num_heads=[1] * 4),
    ],
    ids=lambda config: config.model_type,
)
@torch.no_grad()
def test_a_staged_network_gives_its_last_stage(tmp_path, config):
    model, picture = save_random_model(tmp_path, config), draw_picture(0, (500, 300))
    recipe = recipe_for(tmp_path)
    output = model(pillow_pixels(picture, recipe), output_hidden_states=True)
    last = functional.adaptive_avg_pool2d(
        (output.get("reshaped_hidden_states") or output.hidden_states)[-1], recipe.grid
    )
    expected = functional.layer_norm(last.flatten(2).mT, last.shape[1:2])
    assert lowest_cosine(Backbone(recipe).embed([picture])[..., -last.shape[1] :], expected) >= 0.999


@pytest.mark.parametrize("size", [(1, 1), (4, 8), (10, 7), (19, 17)])
@torch.no_grad()
def test_winograd_equals_the_convolution(size, monkeypatch):
    monkeypatch.setattr(winograd, "CACHED_VALUES", 2 * 64 * size[0] * size[1])
    torch.manual_seed(0)
    convolution, pixels = torch.nn.Conv2d(64, 80, 3, padding=1), torch.randn(3, 64, *size)
    assert winograd.suits(convolution)
    assert not winograd.suits(torch.nn.Conv2d(64, 80, 3, padding=1, stride=2))
    torch.testing.assert_close(winograd.Winograd(convolution)(pixels), convolution(pixels), atol=1e-4, rtol=0)


def test_a_shared_model_folder_holds_its_backbone_and_no_path(tmp_path):
    recipe, picture = tiny_resnet(tmp_path / "private" / "net"), draw_picture(0, (80, 60))
    backbone, document = Backbone(recipe), recipe.model_dump_json()
    recipe.bundle(tmp_path / "model")
    shutil.rmtree(tmp_path / "private")
    assert "private" not in document
    again = Recipe.model_validate_json(document).unbundled(tmp_path / "model")
    assert again.name == recipe.name
    assert torch.equal(Backbone(again, revision=backbone.revision).embed([picture]), backbone.embed([picture]))
    with pytest.raises(VqlaError, match="but other is needed"):
        Backbone(again, revision="other")


def test_broken_backbones(tmp_path):
    with pytest.raises(VqlaError, match=r"has no config\.json"):
        recipe_for(tmp_path)
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(VqlaError, match="not a vision transformer"):
        recipe_for(tmp_path)
    recipe, weights = tiny_resnet(tmp_path), tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(VqlaError, match="does not load"):
        Backbone(recipe)
    save_random_model(tmp_path / "other", transformers.ViTConfig(**SMALL))
    shutil.copy(tmp_path / "other" / weights.name, weights)
    with pytest.raises(VqlaError, match="lacks weights"):
        Backbone(recipe)


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), "float16"), ((8, 6), "bfloat16"), ((9, 0), "bfloat16")])
def test_precision_follows_the_gpu(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert devices.autocast_dtype(torch.device("cuda")) is getattr(torch, dtype)


def test_a_cpu_with_bfloat16_stays_close(recipe, monkeypatch):
    features = []
    for supported in (False, True):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda supported=supported: supported)
        features.append(Backbone(recipe).embed([draw_picture(0, (80, 60))]))
    assert not torch.equal(*features)
    assert lowest_cosine(*features) >= 0.999


def test_device_faults():
    with pytest.raises(UsageError, match="no device"):
        devices.pick_device("gpu")
    with pytest.raises(VqlaError, match="no CUDA GPU number 99"):
        devices.pick_device("cuda:99")
    with pytest.raises(VqlaError, match=r"out of memory; wait\.$"), devices.out_of_memory("wait"):
        raise torch.OutOfMemoryError
