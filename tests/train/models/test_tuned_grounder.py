"""Learning from pixels, with a tiny backbone."""

import shutil

import numpy as np
import pytest
import torch

from tests.data.features.helpers import tiny_resnet
from tools.benchmarks.extract_frames import write_frames
from vqla_data import Workspace, build_dataset, open_dataset
from vqla_data.features.backbone import Backbone
from vqla_data.features.tuning import TunedBackbone
from vqla_data.schema import Box
from vqla_train import load_model, load_results, run_sequence
from vqla_train.core.batch import Batch
from vqla_train.core.results import load_predictions
from vqla_train.engine import loop
from vqla_train.models.augmentation import augment, mirror_columns, mirrored
from vqla_train.models.boxes import from_corners, to_corners
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.sequence import plan_datasets

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """A workspace with the datasets a and b, which have pictures, and the settings for it."""
    workspace = Workspace(tmp_path_factory.mktemp("filmed"))
    write_frames(workspace.raw("frames"), ["v01", "v02", "v03"], 3, (80, 60), ".png")
    for name, video in {"a": "v01", "b": "v02"}.items():
        build_dataset("m2cai", workspace.raw("frames"), name, workspace, train=[video], test=["v03"])
    tiny_resnet(workspace.raw("backbone"))
    values = {"model": "tuned-grounder", "backbone": str(workspace.raw("backbone")), "device": "cpu", "hidden": 16}
    return workspace, values | {"epochs": 3, "later_epochs": 2, "pixel_epochs": 2}


def test_the_backbone_starts_as_the_frozen_one_and_only_its_last_layers_learn(tmp_path):
    recipe, pictures = tiny_resnet(tmp_path), torch.randint(256, (2, 32, 48, 3), dtype=torch.uint8)
    backbone = TunedBackbone(recipe, "cpu", share=0.3, rate=0.1)
    features = backbone.features(pictures)
    torch.testing.assert_close(features, Backbone(recipe).forward(pictures).float(), atol=2e-2, rtol=1e-2)
    features[..., -1].sum().backward()
    assert len(backbone.changes) == 4  # the weights and biases of 2 of its 6 convolutions
    assert all(change.grad.abs().sum() > 0 for change in backbone.changes.parameters())


def painted(count, **more):
    """Frames with one white box on black, each asked where it is."""
    corners = torch.rand(count, 2) * 0.7
    corners = (torch.cat([corners, corners + 0.3], 1) * 100).round().long()
    pixels = torch.zeros(count, 100, 100, 3, dtype=torch.uint8)
    for picture, (x1, y1, x2, y2) in zip(pixels, corners.tolist(), strict=True):
        picture[y1:y2, x1:x2] = 255
    boxes, ones = from_corners(corners / 100), torch.ones(count)
    label = (boxes[:, 0] >= 0.5) + 2 * (boxes[:, 1] >= 0.5)
    columns = {"visual": ones, "pixels": pixels, "frame": torch.arange(count), "box": boxes, "has_box": ones}
    columns |= {"label": label, "mirrored_label": label ^ 1, "tokens": label[:, None], "fixed": ones < 0}
    columns |= {"mirrored_tokens": label[:, None] ^ 1, "object_boxes": boxes[:, None], "object_mask": ones[:, None] > 0}
    return Batch(columns | more)


def test_boxes_answers_and_questions_follow_the_picture():
    torch.manual_seed(0)
    before = painted(60)
    after = augment(before)
    for picture, box, label in zip(after["pixels"], to_corners(after["box"]) * 100, after["label"], strict=True):
        rows, columns = np.nonzero(picture[..., 0].numpy() > picture.max().item() / 2)
        assert box.tolist() == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1.5)
        quadrant = Box(*box.tolist()).quadrant(100, 100)
        on_a_midline = min(abs(side - 50) for side in Box(*box.tolist()).centre) < 0.01
        assert on_a_midline or quadrant == ("left-top", "right-top", "left-bottom", "right-bottom")[label]
    assert after["tokens"][:, 0].equal(after["label"]) and after["object_boxes"][:, 0].equal(after["box"])
    assert 15 < (after["label"] != before["label"]).sum() < 45
    assert (after["box"][:, 2] > 0.31).sum() > 20


def test_no_flip_beside_a_teacher_and_no_change_to_a_frame_with_a_free_question():
    taught = painted(30, teacher_logits=torch.ones(30, 4))
    assert augment(taught)["label"].equal(taught["label"])
    fixed = painted(10, fixed=torch.ones(10, dtype=torch.bool))
    assert augment(fixed)["pixels"].equal(fixed["pixels"])


def test_a_mirror_turns_quadrants_and_no_other_word(stages):
    assert mirrored("Is the left lobe in the left-top, or right bottom?") == (
        "Is the left lobe in the right-top, or left bottom?"
    )
    learner = TrainedModel(make_config({"method": "ft", "preset": "grounder", "backbone": "none"})).learner
    stage = plan_datasets(["one"], stages)[0].stage
    learner.prepare(stage)
    pairs = stage.train.pairs[:7]
    columns = mirror_columns(learner.model, [*pairs, pairs[0].model_copy(update={"type": "other"})])
    assert columns["fixed"].tolist() == [False] * 7 + [True]
    assert [learner.model.answers[label] for label in columns["mirrored_label"][:7]] == [
        mirrored(pair.answer) for pair in pairs
    ]
    turned = (columns["mirrored_tokens"][:7] != learner.model.tokenize([pair.question for pair in pairs])).any(1)
    assert turned.tolist() == [pair.type == "tool" for pair in pairs]


@pytest.mark.parametrize("method", ["cs-vqla", "der"])
def test_it_resumes_exactly_and_travels_in_the_model_folder(filmed, tmp_path, monkeypatch, method):
    workspace, values = filmed

    def train(out):
        return run_sequence(["a", "b"], values, method=method, out=tmp_path / out, workspace=workspace)

    unbroken, save = train("unbroken"), loop.Progress.save

    def stop_after_saving(progress, *more):
        save(progress, *more)
        if len(progress.losses) == 2:
            monkeypatch.setattr(loop.Progress, "save", save)
            raise KeyboardInterrupt

    monkeypatch.setattr(loop.Progress, "save", stop_after_saving)
    with pytest.raises(KeyboardInterrupt):
        train("stopped")
    assert load_results(train("stopped")).stages[1].losses == load_results(unbroken).stages[1].losses

    trained = load_model(shutil.copytree(unbroken / "model", tmp_path / "shared"), device="cpu")
    assert all(change.abs().sum() > 0 for change in trained.learner.model.backbone_changes.parameters())
    dataset = open_dataset("b", workspace)
    pair, before = next(dataset.pairs("test")), load_predictions(unbroken, "b")[0]
    frames = trained.encode([plan_datasets(["b"], workspace)[0].tests[0].queries(None).pictures[0].load()])
    answer = trained.learner.predict(frames.queries([pair.question], [0]))[0]
    assert (answer.answer, answer.box) == (before.answer, pytest.approx(before.box, abs=0.5))
    assert trained.detect(frames, min_confidence=0)[0][0].name.lower() == "hook"
