"""The grounder on painted features, in which each patch of an object shows its name and its place in the box."""

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou, generalized_box_iou_loss

from tests.train.analytic.painted import GRID, LOOKS, paint
from vqla_data.schema import Box
from vqla_train.core.batch import Batch
from vqla_train.models.base import FeatureGrid
from vqla_train.models.boxes import box_loss, from_corners, paired_iou, to_corners
from vqla_train.models.grounder import Grounder
from vqla_train.models.trunk import Trunk, TrunkConfig
from vqla_train.models.words import Words

ANSWERS = [*LOOKS, "left", "right", "none"]
WHERE, WHAT_LEFT = 2, 5
"""A question is one word: WHERE plus a name's index, or WHAT_LEFT."""


def batch_of(random, frames):
    """For each frame of two names: where each of the three is, and what is on the left."""
    painted, rows = [paint(random, names, side=(0.2, 0.4)) for names in frames], []
    for frame, (_, objects) in enumerate(painted):
        found = {item.name: (side, item.box) for item, side in zip(objects, ("left", "right"), strict=True)}
        for index, name in enumerate(LOOKS):
            rows.append((frame, WHERE + index, *found.get(name, ("none", Box(0, 0, 1, 1)))))
        rows.append((frame, WHAT_LEFT, objects[0].name, objects[0].box))
    frame, words, answers, boxes = zip(*rows, strict=True)
    return Batch(
        visual=torch.stack([patches for patches, _ in painted]).half(),
        frame=torch.tensor(frame),
        tokens=torch.tensor(words)[:, None],
        label=torch.tensor([ANSWERS.index(answer) for answer in answers]),
        box=from_corners(torch.tensor(boxes).float()),
        has_box=torch.tensor([float(answer != "none") for answer in answers]),
        object_boxes=from_corners(torch.tensor([[item.box for item in objects] for _, objects in painted]).float()),
        object_labels=torch.tensor([[LOOKS.index(name) for name in names] for names in frames]),
        object_mask=torch.ones(len(frames), 2, dtype=torch.bool),
        object_absent=torch.tensor([[name not in names for name in LOOKS] for names in frames]),
    )


def drawn(random, frames):
    return batch_of(random, [list(random.permutation(LOOKS)[:2]) for _ in range(frames)])


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    model = Grounder(Grounder.Config(hidden=24, layers=1, dropout=0), FeatureGrid(*GRID.shape), Words(None, range(4)))
    model.answers, model.objects = ANSWERS, [("tool", name) for name in LOOKS]
    model.resize()
    optimiser = torch.optim.Adam(model.parameters(), 2e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, 120)
    for _ in range(120):
        output = model(batch := drawn(random, 3))
        losses = model.answer_loss(output, batch) + model.box_loss(output, batch)
        (losses.mean() + model.extra_loss(output, batch)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return model.eval().requires_grad_(False)


def test_it_answers_with_the_box_or_with_none(model):
    batch = drawn(np.random.default_rng(1), 10)
    answers = model.answer(Batch({key: batch[key] for key in ("visual", "frame", "tokens")}))
    assert answers.texts == [ANSWERS[label] for label in batch["label"]]
    boxed = batch["has_box"].bool()
    assert paired_iou(answers.boxes, batch["box"])[boxed].mean() > 0.7
    assert not answers.boxes[~boxed].any()
    looked_at, corners = GRID.centres[answers.heatmap.argmax(1)], to_corners(batch["box"])
    assert ((corners[:, :2] < looked_at) & (looked_at < corners[:, 2:]))[boxed].all()


def test_of_two_like_objects_it_boxes_one_and_lists_both(model):
    batch = batch_of(np.random.default_rng(2), [["hook", "hook"]] * 6)
    hooks = model.answer(batch).boxes[batch["tokens"][:, 0] == WHERE + LOOKS.index("hook")]
    assert paired_iou(hooks[:, None], batch["object_boxes"]).amax(1).min() > 0.5
    for found, true in zip(model.detect(batch["visual"], 0.5), to_corners(batch["object_boxes"]), strict=True):
        assert [one.name for one in found] == ["hook", "hook"]
        assert box_iou(true, torch.tensor([one.box for one in found])).amax(1).min() > 0.5


def test_a_patch_has_a_box_for_each_object_that_it_lies_in():
    """A duct in the middle of a gallbladder: the same patches are nearest to both centres."""
    torch.manual_seed(0)
    trunk = Trunk(FeatureGrid(5, 5, 8), TrunkConfig(hidden=8, layers=0, dropout=0))
    trunk.resize(2)
    visual, boxes = torch.randn(1, 25, 8), torch.tensor([[[0.5, 0.5, 0.2, 0.2], [0.5, 0.5, 0.7, 0.6]]])
    both = torch.ones(1, 2, dtype=torch.bool)
    batch = Batch(object_boxes=boxes, object_labels=torch.tensor([[0, 1]]), object_mask=both, object_absent=~both)
    optimiser = torch.optim.Adam(trunk.parameters(), 2e-2)
    for _ in range(80):
        optimiser.zero_grad()
        trunk.object_loss(trunk(visual), batch).backward()
        optimiser.step()
    at_centre = trunk.by_member(trunk.class_boxes(trunk(visual)), 2)[:, :, :, 12]
    assert paired_iou(at_centre, boxes[:, :, None]).min() > 0.7


def test_box_overlaps_and_losses_equal_torchvision_s():
    first, second = torch.rand(2, 200, 4, generator=torch.Generator().manual_seed(0)) + 0.01
    corners = to_corners(first), to_corners(second)
    torch.testing.assert_close(paired_iou(first[:, None], second), box_iou(*corners), atol=1e-4, rtol=0)
    expected = generalized_box_iou_loss(*corners) + (first - second).abs().sum(1)
    torch.testing.assert_close(box_loss(first, second), expected, atol=1e-4, rtol=0)
