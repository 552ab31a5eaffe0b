import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

from tests.train.analytic.painted import FRAME, GRID, paint
from vqla_data.schema import Box, SceneObject
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.detector import Detector
from vqla_train.methods.analytic.grids import overlaps
from vqla_train.methods.analytic.patches import PatchExpansion
from vqla_train.methods.analytic.targets import decode_boxes, encode_boxes, frame_targets
from vqla_train.methods.analytic.voting import Candidates, vote


def teach(detector, frames, labelled):
    targets = [
        frame_targets(GRID, FRAME, [item for item in objects if item.name in labelled], str(number))
        for number, (_, objects) in enumerate(frames)
    ]
    detector.add(torch.stack([patches for patches, _ in frames]), targets, frozenset(labelled))
    return detector


def fresh(**changes):
    settings = AnalyticSettings(**{"units": 128, "ridge": 3} | changes)
    return Detector(GRID, PatchExpansion(GRID, "test", settings), settings)


@pytest.mark.parametrize(("names", "side"), [(["hook", "grasper"], (0.15, 0.35)), (["hook"], (0.6, 0.9))])
def test_small_and_large_objects_are_each_found_once(names, side):
    random = np.random.default_rng(0)
    detector = teach(fresh(), [paint(random, names, side) for _ in range(40)], names)
    ious = []
    for patches, objects in (paint(random, names, side) for _ in range(10)):
        found = sorted(detector.find(detector.expansion(patches)).distinct(0.5), key=lambda one: one.box.x1)
        assert [one.name for one in found] == names
        ious += [one.box.iou(item.box) for one, item in zip(found, objects, strict=True)]
    assert np.mean(ious) > 0.75
    assert detector.find(detector.expansion(paint(random, [])[0])).distinct(0.2) == []


def test_a_stage_that_shows_a_tool_without_labelling_it_does_not_unlearn_it():
    def grasper_weights(beside_the_clipper):
        random = np.random.default_rng(1)
        detector = teach(fresh(), [paint(random, ["grasper"]) for _ in range(10)], ["grasper"])
        later = [paint(np.random.default_rng(seed), ["clipper", *beside_the_clipper]) for seed in range(60)]
        return teach(detector, later, ["clipper"]).solve()[:, detector.names.index("grasper")]

    # Not exactly: a grasper that touches the clipper is blended into its patches.
    unseen = grasper_weights([])
    assert (grasper_weights(["grasper"]) - unseen).norm() < 0.02 * unseen.norm()


def test_the_heatmap_of_a_name_is_the_weighted_ridge_regression_that_the_manual_describes():
    random = np.random.default_rng(2)
    stages = {name: [paint(random, [name]) for _ in range(count)] for name, count in (("hook", 3), ("grasper", 12))}
    detector, rows, energy = fresh(), [], dict.fromkeys(stages, 0.0)
    for name, frames in stages.items():
        teach(detector, frames, [name])
        for number, (patches, objects) in enumerate(frames):
            x, some = detector.expansion(patches), frame_targets(GRID, FRAME, objects, str(number))
            energy[name] += float((some.weights * some.heatmaps[:, 0] ** 2).sum())
            on_object = zip(x[some.patches], some.heatmaps[:, 0].tolist(), some.weights.tolist(), strict=True)
            if name == "hook":
                rows += [*on_object, *((patch, 0, 1.5) for patch in x[some.background])]
            else:
                rows += [(patch, 0, 0.3 * weight) for patch, _, weight in on_object]
    x, y, weights = (np.array([np.asarray(value) for value in column], float) for column in zip(*rows, strict=True))
    expected = np.linalg.solve(x.T * weights @ x + 3 * np.eye(x.shape[1]), x.T @ (weights * y))
    expected *= energy["hook"] / (weights * y @ x @ expected) * (energy["grasper"] / energy["hook"]) ** 0.1
    np.testing.assert_allclose(detector.solve()[:, detector.names.index("hook")], expected, atol=1e-3)


def test_products_tell_apart_tools_that_no_line_does():
    def frames(seed, count):
        """Two channels have the same sign on a hook and opposite signs on a clipper."""
        random = np.random.default_rng(seed)
        for name, agree in [("hook", 1), ("clipper", -1)] * count:
            patches, [item] = paint(random, ["grasper"])
            patches[:, [1, 8]] += patches[:, :1] * torch.tensor([1, agree]) * random.choice([-1, 1])
            yield patches, [item.model_copy(update={"name": name})]

    def share_right(products):
        names = ["clipper", "hook"]
        detector = teach(fresh(units=0, products=products), list(frames(0, 20)), names)
        tests = [(detector.find(detector.expansion(patches)), item) for patches, [item] in frames(1, 20)]
        return np.mean([found.strongest(names).name == item.name for found, item in tests])

    assert share_right(True) == 1
    assert share_right(False) < 0.8


def test_patches_that_see_other_names_do_not_pull_at_a_box():
    boxes, heat = torch.tensor([0.25, 0.25, 0.75, 0.75]).repeat(448, 1), torch.zeros(448, 2)
    inside = ((GRID.centres - 0.5).abs() < 0.25).all(1)
    left = GRID.centres[:, 0] < 0.5
    heat[inside & left, 0] = heat[inside & ~left, 1] = 1

    def gap(likeness):
        found = vote(GRID, ["a", "b"], heat, boxes, likeness)
        return found.strongest(["b"]).box.x1 - found.strongest(["a"]).box.x1

    assert gap(0) == pytest.approx(0, abs=1e-4)
    assert gap(2) > 0.1


def test_an_object_in_doubt_is_neither_example_nor_background():
    doubtful = SceneObject(name="hook", box=Box(0, 0, 0.5, 1), doubt="two tools in one mask")
    targets = frame_targets(GRID, FRAME, [doubtful], "key")
    assert targets.names == []
    assert len(targets.background) > 0
    assert (GRID.centres[targets.background, 0] > 0.5).all()


def test_a_box_smaller_than_a_patch_is_still_taught():
    speck = SceneObject(name="needle", box=Box(0.499, 0.499, 0.501, 0.501))
    assert set(frame_targets(GRID, FRAME, [speck], "key").names) == {"needle"}


def test_boxes_survive_their_code_and_overlap_as_torchvision_says():
    random = torch.Generator().manual_seed(0)
    low, size = torch.rand(200, 2, generator=random) / 2, torch.rand(200, 2, generator=random) * 0.45 + 0.02
    boxes, places = torch.cat([low, low + size], 1), low + size * torch.rand(200, 2, generator=random)
    torch.testing.assert_close(decode_boxes(encode_boxes(boxes, places), places), boxes)
    torch.testing.assert_close(overlaps(boxes, boxes[:50]), box_iou(boxes, boxes[:50]))


def test_of_two_alike_tools_the_one_clear_of_the_midlines_is_located():
    on_midline, clear = [0.39, 0.125, 0.609, 0.25], [0.75, 0.75, 0.875, 0.875]
    candidates = Candidates(["grasper"], torch.tensor([[1.0], [0.9]]), torch.tensor([on_midline, clear]))
    assert list(candidates.strongest(["grasper"]).box) == pytest.approx(on_midline)
    assert list(candidates.clearest(["grasper"]).box) == clear
    assert candidates.clearest(["grasper"], ["left-top"]).confidence == pytest.approx(0.5, abs=0.02)


def test_reading_blends_each_patch_with_its_neighbours_and_leaves_the_input_alone():
    features = torch.randn(2, 448, 12, generator=torch.Generator().manual_seed(0))
    before, read = features.clone(), GRID.read(features)
    corner = 0.3 * features[1, 0] + 0.7 * features[1, [0, 1, 28, 29]].mean(0)
    torch.testing.assert_close(read[1, 0], corner / corner.square().mean().sqrt())
    assert features.equal(before)
