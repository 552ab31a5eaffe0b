"""A dataset's pairs with their features, for a training loop of your own."""

from typing import Any

import torch

from vqla_data.features.recipe import Recipe, recipe_for
from vqla_data.features.store import open_features
from vqla_data.schema import Split
from vqla_data.store.dataset import Dataset


class FeatureDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """One item a pair, which `DataLoader` batches as it is, also in workers. Features are read from disk on demand.

    An item has `id`, `video`, `frame`, `type`, `question`, `answer`, `features` (float32 [tokens, channels]) and
    `box` (x1, y1, x2, y2 as fractions of the frame; NaN if the pair has none).
    """

    def __init__(self, dataset: Dataset, split: Split = "train", backbone: str | Recipe = "resnet18") -> None:
        self.features = open_features(
            dataset, backbone if isinstance(backbone, Recipe) else recipe_for(backbone), split
        )
        self.pairs, self.frames = list(dataset.pairs(split)), dataset.frames(split)

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> dict[str, Any]:
        pair = self.pairs[index]
        frame = self.frames[pair.key]
        box = pair.box.scaled(1 / frame.width, 1 / frame.height) if pair.box else 4 * (torch.nan,)
        return {
            **pair.model_dump(include={"id", "video", "frame", "type", "question", "answer"}),
            "features": torch.from_numpy(self.features.read([self.features.rows[pair.key]])[0]).float(),
            "box": torch.tensor(box),
        }
