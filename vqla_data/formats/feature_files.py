"""The per-frame HDF5 features that the field's scripts read beside VQLA labels."""

import h5py
import numpy as np

from vqla_data.features.recipe import RESNET18
from vqla_data.features.store import feature_path, open_features
from vqla_data.formats.target import Target
from vqla_data.schema import Scene


class FeatureFiles:
    """The dataset's ResNet-18 features, where it has them. Stale ones are refused."""

    def __init__(self, target: Target) -> None:
        self.target, dataset = target, target.dataset
        self._files = {
            split: open_features(dataset, RESNET18, split)
            for split, counts in dataset.manifest.splits.items()
            if counts.frames and feature_path(dataset, RESNET18, split).exists()
        }

    def write(self, scene: Scene, name: str) -> None:
        if (features := self._files.get(scene.split)) is None:
            self.target.left_out["frames' features; `extract-features --backbone resnet18` makes them"] += 1
            return
        with h5py.File(self.target.file(name), "w") as file:
            file["visual_features"] = features.read([features.rows[self.target.own_key(scene.frame)]])[0].astype(
                np.float32
            )
