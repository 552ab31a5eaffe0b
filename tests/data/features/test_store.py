import multiprocessing

import h5py
import numpy as np
import pytest
import torch

from tests.data.features.helpers import plain, repaint
from vqla_data import VqlaError
from vqla_data.features.extract import extract_features
from vqla_data.features.store import open_features
from vqla_data.features.torch_dataset import FeatureDataset


@pytest.fixture
def file(dataset, recipe):
    """A plain file, as the paper's ResNet18 has."""
    recipe = plain(recipe)
    extract_features([dataset], recipe)
    return open_features(dataset, recipe, "train")


def test_rows_in_any_order_equal_what_h5py_reads(file):
    with h5py.File(file.path) as plain:
        values, videos, numbers = plain["features"][:], plain["video"].asstr()[:], plain["frame"][:]
    assert (file.shape, file.grid, values.dtype) == ((6, 16), (2, 3), np.float16)
    assert list(file.rows) == list(zip(videos, numbers, strict=True))
    for count in (0, 1, 30):
        rows = np.random.default_rng(count).integers(0, 10, count)
        np.testing.assert_array_equal(file.read(rows), values[rows])
    for row in (-1, 10):
        with pytest.raises(IndexError):
            file.read([row])


def test_a_file_replaced_while_in_use_is_refused(file, dataset, frames, recipe):
    repaint(frames[0])
    extract_features([dataset], plain(recipe))
    with pytest.raises(VqlaError, match="changed while it was in use"):
        file.read([0])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_data_loader_workers_read_the_right_rows(dataset, recipe, start, packing):
    extract_features([dataset], recipe)
    file = open_features(dataset, recipe, "train")
    items, pairs = FeatureDataset(dataset, "train", recipe), list(dataset.pairs("train"))
    torch.testing.assert_close(items[0]["box"], torch.tensor([4 / 80, 4 / 60, 24 / 80, 20 / 60]))
    (batch,) = torch.utils.data.DataLoader(items, len(items), num_workers=1, multiprocessing_context=start)
    assert list(batch["id"]) == [pair.id for pair in pairs]
    np.testing.assert_array_equal(batch["features"], file.read([file.rows[pair.key] for pair in pairs]))
