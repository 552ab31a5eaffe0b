import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.nn import functional

from tests.data.features.helpers import lowest_cosine, plain, tiny_resnet
from tools.benchmarks.extract import baseline_features
from tools.benchmarks.extract_frames import draw_picture, save_random_model
from vqla_data import UsageError, VqlaError
from vqla_data.features.backbone import Backbone
from vqla_data.features.extract import extract_features
from vqla_data.features.networks import winograd
from vqla_data.features.recipe import DINOV2_SMALL, RESNET18, Recipe, recipe_for
from vqla_data.features.store import open_features
from vqla_data.images import load_image

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
SMALL = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}


def pillow_pixels(picture, recipe):
    resized = Image.fromarray(picture).resize(recipe.size[::-1], Image.Resampling[recipe.resample.upper()])
    return torch.tensor((np.array(resized) / 255 - recipe.mean) / recipe.std).float().permute(2, 0, 1)[None]


@pytest.fixture(params=[*DEVICES, "cpu with bf16"])
def hardware(request, monkeypatch):
    """A device. Any CPU can compute as one with bf16 does, if slowly."""
    if request.param == "cpu with bf16":
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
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
    assert lowest_cosine(Backbone(plain(DINOV2_SMALL), hardware).embed([picture]).cpu(), expected) >= 0.999
    assert lowest_cosine(Backbone(DINOV2_SMALL, hardware).embed([picture]).cpu(), expected) >= 0.99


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
    recipe, picture = tiny_resnet(tmp_path / "private"), draw_picture(0, (80, 60))
    config = recipe.files()[0]
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"_name_or_path": "/private"}), encoding="utf-8")
    backbone, document = Backbone(recipe), recipe.model_dump_json()
    recipe.bundle(tmp_path / "model")
    shutil.rmtree(tmp_path / "private")
    assert "private" not in document
    assert not any(b"private" in file.read_bytes() for file in tmp_path.glob("model/*/*"))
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


def test_a_cpu_with_bfloat16_stays_close(recipe, monkeypatch):
    features = []
    for supported in (False, True):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda supported=supported: {"avx512_bf16": supported})
        features.append(Backbone(recipe).embed([draw_picture(0, (80, 60))]))
    assert not torch.equal(*features)
    assert lowest_cosine(*features) >= 0.999


def test_loading_leaves_the_process_as_it_was(recipe):
    logging = transformers.utils.logging
    logging.enable_progress_bar()
    before = torch.get_rng_state(), logging.get_verbosity()
    Backbone(recipe)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == (before[1], True)


@pytest.mark.parametrize("normalise", [True, False])
def test_mean_and_deviation_come_from_the_processor_and_wrong_features_are_noticed(dataset, tmp_path, normalise):
    mistaken = tiny_resnet(tmp_path / "net")
    extract_features([dataset], mistaken)
    pictures = transformers.CLIPImageProcessorPil(do_normalize=normalise, do_resize=False, do_center_crop=False)
    transformers.CLIPProcessor(pictures, transformers.CLIPTokenizer()).save_pretrained(tmp_path / "net")
    assert not (tmp_path / "net" / "preprocessor_config.json").exists()
    recipe, picture = tiny_resnet(tmp_path / "net"), draw_picture(0, (48, 32))
    np.testing.assert_allclose(pillow_pixels(picture, recipe)[0], pictures(picture).pixel_values[0], atol=1e-5)
    with pytest.raises(VqlaError, match="made with ImageNet's mean and deviation"):
        open_features(dataset, recipe, "train")


@pytest.mark.parametrize(("architecture", "grid"), [("test_resnet", (14, 24)), ("test_vit", (14, 24))])
@torch.no_grad()
def test_a_timm_folder_and_a_file_of_weights_give_timms_feature_maps(tmp_path, monkeypatch, architecture, grid):
    timm = pytest.importorskip("timm")
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: tmp_path / "assets")
    model, picture = timm.create_model(architecture, num_classes=3).eval(), draw_picture(0, (500, 300))
    timm.models.save_for_hf(model, tmp_path / "folder", safe_serialization=True)
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    for backbone in (tmp_path / "folder", f"{tmp_path}/weights.pth:{architecture}"):
        recipe = plain(recipe_for(backbone))
        assert (recipe.grid, recipe.mean) == (grid, model.pretrained_cfg["mean"])
        if hasattr(model, "set_input_size"):
            model.set_input_size(recipe.size)
        last = model.forward_intermediates(pillow_pixels(picture, recipe), intermediates_only=True)[recipe.layers[-1]]
        expected = functional.layer_norm(functional.adaptive_avg_pool2d(last, grid).flatten(2).mT, last.shape[1:2])
        assert lowest_cosine(Backbone(recipe).embed([picture])[..., -last.shape[1] :], expected) >= 0.999
    with pytest.raises(VqlaError, match="holds no weights of timm's test_convnext"):
        recipe_for(f"{tmp_path}/weights.pth:test_convnext")
    with pytest.raises(UsageError, match=r"weights\.pth:ARCHITECTURE"):
        recipe_for(tmp_path / "weights.pth")
