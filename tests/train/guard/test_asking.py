import numpy as np
import pytest
from PIL import Image

from tests.data.features.helpers import build, tiny_resnet
from tests.train.tiny import TINY
from tools.benchmarks.extract_frames import draw_picture, write_frames
from vqla_data.features.recipe import RESNET18
from vqla_data.images import load_image
from vqla_data.schema import QUADRANTS
from vqla_train import load_model, run_sequence
from vqla_train.core.stage import Picture, Samples
from vqla_train.guard.pictures import LearnedPictures


def tinted(seed, colour):
    return (draw_picture(seed, (80, 60)) // 6 + colour).astype(np.uint8)


@pytest.fixture
def dataset(tmp_path, workspace):
    frames = write_frames(tmp_path / "source", ["v01", "v02", "v03"], 6, (80, 60), ".png")
    for seed, path in enumerate(frames):
        Image.fromarray(tinted(seed, (170, 50, 40))).save(path)
    return build(frames)


@pytest.mark.parametrize("method", ["blind", "ft", "analytic"])
def test_each_kind_of_learner_refuses_and_answers_from_its_model_folder(dataset, tmp_path, method):
    backbone = str(tiny_resnet(tmp_path / "net").folder)
    settings = {"blind": {}, "ft": TINY | {"backbone": backbone}, "analytic": {"backbone": backbone}}[method]
    model = load_model(run_sequence(["a"], method=method, settings=settings) / "model")
    picture = tinted(99, (170, 50, 40))
    answer = model.ask(picture, "Where is hook located?")
    assert answer.answer in QUADRANTS
    assert model.ask(picture, "could you show me the hook?") == answer
    for question in ("Is it safe to clip here?", "banana", "Where is the other hook?", "What is the phase?"):
        refusal = model.ask(picture, question)
        assert (refusal.answer, refusal.box, refusal.confidence) == ("unknown", None, 0)
        assert "never learned" in refusal.note
    if method == "blind":
        assert "picture is unlike" in model.ask(tinted(99, (40, 90, 170)), "Where is hook located?").note


def test_few_frames_leave_no_trace_and_refuse_no_picture(dataset):
    learned = LearnedPictures()
    learned.learn(Samples.of(dataset, "train"), None)
    learned.learn(Samples.of(dataset, "test"), None)
    assert learned.stages[1] is None
    assert learned.check(Picture(tinted(0, (40, 90, 170))), None) is None


def test_resnet18_accepts_another_patient_and_refuses_a_portrait(real_data, workspace):
    from matplotlib import cbook

    from vqla_data import build_dataset, extract_features
    from vqla_data.features.backbone import Backbone

    source = real_data / "m2cai16-tool-locations"
    dataset = build_dataset("m2cai", source, train=["v02", "v04"], test=["v07"], max_frames=16)
    extract_features([dataset], RESNET18, splits=["train"])
    learned = LearnedPictures()
    learned.learn(Samples.of(dataset, "train"), RESNET18)
    paths = [*map(dataset.image_path, dataset.frames("test").values())][:4]
    pictures = [*map(load_image, paths), np.array(Image.open(cbook.get_sample_data("grace_hopper.jpg", False)))]
    features = Backbone(RESNET18).embed(pictures).numpy()
    assert [bool(learned.check(Picture(None), one)) for one in features] == [False] * 4 + [True]
