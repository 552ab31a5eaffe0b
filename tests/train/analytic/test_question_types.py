"""Targets, tags, presence and counts, on frames whose features show their labels."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from vqla_data.questions.templates import ask
from vqla_data.questions.types import TYPES
from vqla_data.schema import Box, BuildOptions, Frame, Question, Scene, SceneObject, Vocabulary
from vqla_data.scoring.metrics import mark, summarise
from vqla_train.core.stage import Queries
from vqla_train.methods.analytic.answering import answer_all
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.grids import Grid
from vqla_train.methods.analytic.model import AnalyticModel

CHANNELS = ["grasper", "hook", "mesh", "liver", "duct", "early", "late"]
VOCABULARY = Vocabulary(
    tools=["grasper", "hook"], objects=["mesh"], organs=["liver", "duct"], tags={"phase": ["early", "late"]}
)


def frames(seed, count, boxes=True, **fields):
    """A small duct on a large liver; a grasper on the left, and at times a hook on the right, or a mesh."""
    random, scenes, features = np.random.default_rng(seed), [], 0.05 * np.ones((count, 12, 12, 16))
    for number, cells in enumerate(features):
        target, phase = random.choice(["liver", "duct"]).item(), random.choice(["early", "late"]).item()
        x, y = random.choice([2, 7], 2)
        objects = [
            SceneObject(name="liver", kind="organ", box=Box(0, 0, 8, 8)),
            SceneObject(name="duct", kind="organ", box=Box(x, y, x + 2, y + 2)),
            SceneObject(name="grasper", box=Box(0, y, 3, y + 3), action="grasp", target=target),
            SceneObject(name="hook", box=Box(9, 0, 12, 3))
            if number % 2
            else SceneObject(name="mesh", kind="object", box=Box(9, 9, 12, 12)),
        ]
        cells += 0.05 * random.normal(size=cells.shape)
        cells[..., CHANNELS.index(phase)] += 0.5
        for item in objects:
            x1, y1, x2, y2 = map(int, item.box)
            cells[y1:y2, x1:x2, CHANNELS.index(item.name)] += 2
            if item.target:
                cells[y1:y2, x1:x2, 8 + (target == "duct")] += 2
            item.box = item.box if boxes else None
        frame = Frame(collection="c", video=f"v{seed}", frame=number, width=12, height=12)
        asked = {"question_types": [*TYPES], "presence": ["hook"], "tags": {"phase": phase}}
        scenes.append(Scene(frame=frame, objects=objects, **asked | fields))
    return scenes, features.reshape(count, 144, 16)


def learned(*stages, vocabulary=VOCABULARY, model=None):
    model = model or AnalyticModel(Grid(12, 12, 16, "cpu"), AnalyticSettings(units=32, ridge=3), 0)
    for scenes, features in stages:
        manifest = SimpleNamespace(
            vocabulary=vocabulary, labelled=[*vocabulary.tools, *CHANNELS[2:5]], options=BuildOptions()
        )
        samples = SimpleNamespace(
            dataset=SimpleNamespace(manifest=manifest, scenes=scenes.copy),
            pairs=[pair for scene in scenes for pair in ask(scene, {})],
            frames={scene.frame.key: scene.frame for scene in scenes},
        )
        rows = {scene.frame.key: row for row, scene in enumerate(scenes)}
        model.learn(samples, SimpleNamespace(rows=rows, read=features.__getitem__))
    return model


def answers(model, features, rows, questions):
    reader = SimpleNamespace(read=features.__getitem__)
    return answer_all(model, Queries(questions, questions, [(12, 12)] * len(rows), rows, reader))


def accuracy(model, type):
    scenes, features = frames(9, 10)
    pairs = [pair for scene in scenes for pair in ask(scene, {}) if pair.type == type]
    predictions = answers(model, features, [pair.frame for pair in pairs], [pair.question for pair in pairs])
    return summarise(mark(pairs, predictions, {scene.frame.key: scene.frame for scene in scenes}))["accuracy"]


@pytest.fixture(scope="module")
def model():
    return learned(frames(0, 40))


@pytest.mark.parametrize("type", sorted(TYPES.keys() - {"organ"}))
def test_each_type_is_answered(model, type):
    assert accuracy(model, type) == 100


def test_natural_wordings(model):
    scenes, features = frames(9, 2)
    questions = ["which phase is this?", "how many instruments can you see", "do you see a hook?"]
    found = answers(model, features, [1] * 4, [*questions, "what is the grasper working on"])
    assert [one.answer for one in found] == [scenes[1].tags["phase"], "2", "yes", scenes[1].objects[2].target]
    assert answers(model, features, [0], ["What is the tool in the right-bottom?"])[0].answer != "mesh"
    assert answers(model, features, [1], ["What is hook working on?"])[0].answer == "unknown"


def test_labels_without_a_box_teach_what_they_can():
    model = learned(frames(0, 60, boxes=False))
    assert [accuracy(model, type) for type in ("presence", "target", "phase")] == [100, 100, 100]
    [place] = answers(model, frames(9, 1)[1], [0], ["Where is grasper located?"])
    assert (place.answer, place.box) == ("unknown", None)


@pytest.mark.parametrize("fields", [{"questions": [Question(question="Is it safe?", answer="no")]}, {"complete": []}])
def test_a_frame_that_is_not_completely_labelled_is_no_background(fields):
    scenes, features = frames(1, 20, **fields)
    for scene in scenes:
        scene.objects, scene.presence, scene.tags = [], None, {}
    before, after = learned(frames(0, 10)), learned(frames(0, 10), (scenes, features))
    for kind in ("tool", "organ"):
        torch.testing.assert_close(after.detectors[kind].solve(), before.detectors[kind].solve())


def test_another_spelling_in_a_later_stage_is_the_same_class():
    scenes, features = frames(1, 10)
    for scene in scenes:
        scene.objects[2].name, scene.objects[2].action = "Grasper", "GRASP"
    respelled = VOCABULARY.model_copy(update={"tools": ["Grasper", "hook"]})
    model = learned((scenes, features), vocabulary=respelled, model=learned(frames(0, 10)))
    same = learned(frames(0, 10), frames(1, 10))
    torch.testing.assert_close(model.detectors["tool"].solve(), same.detectors["tool"].solve())
    torch.testing.assert_close(model.interactions.state(), same.interactions.state())
