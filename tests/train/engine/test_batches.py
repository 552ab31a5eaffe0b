"""What a model is given: each frame once, with its questions and objects, or with its pixels."""

from itertools import chain

import numpy as np
import pytest
import torch
from PIL import Image

from tests.train.tiny import NAMES
from vqla_data.schema import Box
from vqla_train.core.batch import join
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Picture, Queries
from vqla_train.engine.config import TrainConfig
from vqla_train.engine.learner import StageContext
from vqla_train.engine.loop import Schedule
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.memory import draw
from vqla_train.models import MODELS, get_model
from vqla_train.models.base import FeatureGrid
from vqla_train.models.boxes import to_corners
from vqla_train.models.words import Words
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import EncodedFrames, TrainedModel
from vqla_train.scenarios.sequence import plan_datasets


@pytest.fixture
def start(stages, manual_model, monkeypatch):
    class Seeing(get_model(manual_model)):
        reads_objects = True

        def detect(self, visual, min_confidence):
            return [[Detection("hook", "tool", Box(0, 0.5, 0.25, 1), 0.9)] for _ in visual]

    monkeypatch.setattr(MODELS, "registered", {"seeing": Seeing})
    values = {"model": "seeing", "backbone": "imported", "device": "cpu", "epochs": 1, "later_epochs": 1}
    return lambda **more: (TrainedModel(make_config(values | more)), plan_datasets(NAMES[:2], stages))


def asked(batch):
    """Each question with what it is asked about, whatever the order of the frames."""
    frames = batch["visual"][batch["frame"]].flatten(1)[:, :4]
    return [(*tokens, *frame) for tokens, frame in zip(batch["tokens"].tolist(), frames.tolist(), strict=True)]


@pytest.mark.parametrize("feature_gb", [1, 0])
def test_an_epoch_has_each_frame_once_with_all_its_questions(start, feature_gb):
    trained, plan = start(method="ft", feature_gb=feature_gb)
    table, train = trained.learner.prepare(plan[0].stage), plan[0].stage.train
    batches = list(table.epoch(16))
    assert [batch.frames for batch in batches] == [16, 16, 8] and table.steps(16) == 3
    queries = train.queries(trained.learner.recipe)
    features = torch.from_numpy(queries.features.read(queries.rows))
    expected = table.columns.plus(visual=features, frame=torch.arange(len(features)))
    assert sorted(asked(join(batches))) == sorted(asked(expected))
    assert [(batch.size, batch.frames) for batch in table.epoch(3, few_shapes=True)][:2] == [(32, 3), (32, 3)]


def test_objects_are_their_frame_s_and_only_a_labelled_name_is_absent(start):
    trained, plan = start(method="ft")
    trained.learner.learn(plan[0].stage, StageContext())
    table, names = trained.learner.prepare(plan[1].stage), [name for _, name in trained.learner.model.objects]
    batch, scene = table.take(torch.tensor([0])), next(plan[1].stage.train.dataset.scenes("train"))
    assert [names[label] for label in batch["object_labels"][batch["object_mask"]]] == [o.name for o in scene.objects]
    corners = to_corners(batch["object_boxes"][0]) * torch.tensor([640, 480] * 2)
    torch.testing.assert_close(corners, torch.tensor([item.box for item in scene.objects]))
    assert not table.columns["object_absent"].any()  # hook is in no frame, but this dataset does not label it
    first = start(method="ft")[0].learner.prepare(plan[0].stage)
    assert first.columns["object_absent"].sum(1).tolist() == [1] * 40  # two of its three tools are in each frame


def test_replay_keeps_a_frame_once_and_draws_questions_with_their_frames(start):
    trained, plan = start(method="er", memory=70)
    for step in plan:
        trained.learner.learn(step.stage, StageContext())
    memory = trained.learner.memory
    assert (memory.size, memory.frames, len(memory["visual"].unique(dim=0))) == (70, 10, 10)
    drawn = draw(memory, like := memory.take(slice(21)))
    assert (drawn.size, drawn.frames) == (like.size, like.frames) == (21, 3)
    assert set(asked(drawn)) <= set(asked(memory))


def test_heatmaps_and_objects_come_in_the_frame_s_terms(start):
    trained, plan = start(method="ft")
    trained.learner.learn(plan[0].stage, StageContext())
    heatmaps = trained.heatmaps(plan[0].tests[0])
    assert heatmaps.shape == (84, 5, 5) and np.allclose(heatmaps.sum((1, 2)), 1, atol=1e-2)
    frames = EncodedFrames([Picture(None)], [(400, 200)], np.zeros((1, 25, 16), np.float16))
    assert trained.detect(frames)[0][0].box == (0, 100, 100, 200)


def test_a_frame_that_test_sets_share_is_looked_at_once(start):
    trained, plan = start(method="ft", precision="fp32")
    trained.learner.learn(plan[0].stage, StageContext())
    whole, looks = plan[0].tests[0], []
    tests = [whole.select("odd", whole.pairs[1::2]), whole.select("even", whole.pairs[::2][::-1])]
    apart = [trained.predict(test) for test in tests]
    trained.learner.model.patch.register_forward_hook(lambda module, inputs, output: looks.append(len(output)))
    together = trained.predict_all(tests)
    assert sum(looks) == 12
    for first, second in zip(chain(*apart), chain(*together), strict=True):
        assert (first.id, first.answer, first.box) == (second.id, second.answer, pytest.approx(second.box, abs=0.01))


def test_a_model_that_reads_pixels_gets_each_picture_cropped_and_resized(manual_model, tmp_path):
    pixels = np.zeros((20, 40, 3), np.uint8)
    pixels[:, 20:] = (200, 100, 50)
    Image.fromarray(pixels).save(tmp_path / "frame.png")
    left, right = (Picture(tmp_path / "frame.png", Box(x, 0, x + 20, 20)) for x in (0, 20))
    config = get_model(manual_model).Config()
    model = get_model(manual_model)(config, FeatureGrid(1, 1, 1), Words.named(config.tokenizer))
    model.picture_size = 4, 6
    queries = Queries(list("abc"), list("abc"), [(20, 20)] * 3, [1, 0, 1], None, pictures=[right, left, right])
    batch = next(SampleTable(model, [queries], "cpu").batches(3))
    assert batch["pixels"].shape == (2, 4, 6, 3)
    assert batch["pixels"][batch["frame"], 0, 0].tolist() == [[200, 100, 50], [0, 0, 0], [200, 100, 50]]


def test_the_one_cycle_schedule_is_pytorch_s():
    optimiser = torch.optim.AdamW([torch.zeros(1)])
    theirs = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1, 1000, pct_start=0.3, div_factor=1e9)
    ours = Schedule("", (0, 0), 1, 1, TrainConfig(warmup=0.3, decay=True, cosine=True))
    for step in range(999):
        assert ours.rate(step, 1000) == pytest.approx(theirs.get_last_lr()[0], abs=0.01)
        optimiser.step()
        theirs.step()
