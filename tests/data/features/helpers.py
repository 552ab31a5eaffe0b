import numpy as np
from PIL import Image

from tools.benchmarks.extract_frames import draw_picture, save_random_model
from vqla_data import build_dataset
from vqla_data.features.recipe import recipe_for
from vqla_data.features.store import open_features


def tiny_resnet(folder, width=8):
    from transformers import ResNetConfig

    save_random_model(
        folder, ResNetConfig(layer_type="basic", embedding_size=8, depths=[1, 1], hidden_sizes=[8, width])
    )
    return recipe_for(folder).model_copy(update={"size": (32, 48), "grid": (2, 3)})


def plain(recipe):
    """Stored as format 1 stored every recipe: float16, in a file a split."""
    return recipe.model_copy(update={"compact": False})


def build(frames, name="a", train=("v01", "v02"), test=("v03",), **flags):
    return build_dataset("m2cai", frames[0].parents[1], name, train=list(train), test=list(test), **flags)


def repaint(path, seed=999, size=(80, 60)):
    Image.fromarray(draw_picture(seed, size)).save(path)


def stored(dataset, recipe, split="train"):
    """The split's features, in the order of its frames."""
    file = open_features(dataset, recipe, split)
    return file.read([file.rows[key] for key in dataset.frames(split)])


def assert_current(dataset, recipe, split="train"):
    """Each stored row is what the backbone gives for that frame's file as it is now."""
    from vqla_data.features.backbone import Backbone

    pictures = [np.array(Image.open(dataset.image_path(frame))) for frame in dataset.frames(split).values()]
    expected = Backbone(recipe).embed(pictures)
    np.testing.assert_allclose(stored(dataset, recipe, split), expected, atol=0.04)


def lowest_cosine(found, expected):
    found, expected = (np.asarray(values, np.float64).reshape(len(values), -1) for values in (found, expected))
    return ((found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)).min()
