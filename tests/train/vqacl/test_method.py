from collections import Counter
from dataclasses import replace

import pytest
import torch

from tests.train.tiny import TINY, learner_after
from vqla_train.core.batch import Batch
from vqla_train.engine.learner import StageContext
from vqla_train.methods.vqacl import InvariantFeatures, Prototypes
from vqla_train.models.base import Encoding
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel
from vqla_train.scenarios.vqacl import Vqacl


def test_a_prototype_starts_at_its_first_mean_and_moves_only_when_its_label_is_there():
    table = Prototypes(2, keep=0.3)
    table.grow(3)
    table.update(torch.tensor([[1.0, 0], [3, 0], [0, 5]]), torch.tensor([0, 0, 1]))
    table.update(torch.tensor([[12.0, 10]]), torch.tensor([0]))
    torch.testing.assert_close(table.rows, torch.tensor([[9.0, 7], [0, 5], [0, 0]]))
    # A row that was never met has the cosine 0, which would win here.
    assert table.nearest(torch.tensor([[-1.0, -0.1]])).tolist() == [[0, 5]]


def test_prototypes_ignore_padding_carry_no_gradient_and_stay_in_evaluation():
    module = InvariantFeatures(2, 0.5, 0.5)
    module.question.grow(1)
    module.visual.grow(1)
    states = torch.tensor([[[1.0, 2], [99, 99], [3, 4], [5, 6]]], requires_grad=True)
    encoding = Encoding(states, torch.tensor([[True, False, True, True]]), 2)
    read = module(encoding, Batch(task=torch.tensor([0]), concept=torch.tensor([-1])))
    assert read.states[0, 4:].tolist() == [[1, 2], [4, 5]] and read.mask[0, 4:].all()
    assert not torch.autograd.grad(read.states[:, 4:].sum(), states)[0].any()
    unlabelled = module.eval()(encoding._replace(states=2 * states), Batch())
    assert unlabelled.states[0, 4:].tolist() == [[1, 2], [4, 5]]


def test_the_memory_keeps_equal_cells_and_replays_the_same_group_of_earlier_skills(stages):
    settings = {"method": "vqacl", "memory": 60, "epochs": 1, "later_epochs": 1}
    learner = TrainedModel(make_config(TINY | settings)).learner
    for step in Vqacl(("one",), stages).plan(0)[:9]:
        learner.learn(replace(step.stage, groups=3), StageContext())
        if step.stage.task:
            assert set(learner.replayed["group"].tolist()) == {step.stage.group}
            assert set(learner.replayed["task"].tolist()) == set(range(step.stage.task))
        assert learner.memory.size <= 60
    cells = Counter(zip(learner.memory["task"].tolist(), learner.memory["group"].tolist(), strict=True))
    assert cells == {(task, group): 60 // 3 // 3 for task in range(3) for group in (1, 2, 3)}


@pytest.mark.parametrize("memory", [0, 30])
def test_in_a_sequence_of_datasets_each_is_a_task(stages, memory):
    learner, _ = learner_after(stages, "vqacl", 3, memory=memory, epochs=1, later_epochs=1)
    assert learner.model.context.question.met.tolist() == [True] * 3
    assert learner.memory["task"].bincount().tolist() == [10] * 3 if memory else not learner.memory
