import numpy as np
import torch

from tests.train.analytic.painted import FRAME, GRID, LOOKS, paint
from vqla_data.schema import QAPair
from vqla_train.methods.analytic.general import GeneralHead

QUESTIONS = ["What does the left hand hold?", "What does the right hand hold?"]


def pair(question, answer, **more):
    return QAPair(id="", type="other", video="v", frame=0, split="train", question=question, answer=answer, **more)


def test_two_questions_read_one_picture_differently():
    random, head = np.random.default_rng(0), GeneralHead(GRID, "test", 30)
    frames = [paint(random, random.choice(LOOKS, 2).tolist()) for _ in range(140)]
    patches = torch.stack([patches for patches, _ in frames])
    asked = [
        (place, FRAME, pair(question, item.name, box=item.box))
        for place, (_, objects) in enumerate(frames)
        for question, item in zip(QUESTIONS, objects, strict=True)
    ]
    head.add(patches, asked[:240])
    places, _, pairs = zip(*asked[240:], strict=True)
    found = head.predict(patches, places, [one.question for one in pairs])
    # The words alone, or the picture alone, allow at most two thirds.
    assert np.mean([answer == one.answer for (answer, *_), one in zip(found, pairs, strict=True)]) > 0.85
    assert [box.centre[0] > 0.5 for _, box, _ in found] == [False, True] * 20


def test_several_right_answers_count_by_their_weights():
    patches, head = paint(np.random.default_rng(0), [])[0][None], GeneralHead(GRID, "test", 30)
    head.add(patches, [(0, FRAME, pair("What colour?", "red", answers={"red": 0.3, "pink": 0.6}))] * 50)
    [(answer, box, confidence)] = head.predict(patches, [0], ["what colour"])
    assert (answer, box, round(confidence, 2)) == ("pink", None, 0.6)
