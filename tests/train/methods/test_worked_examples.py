"""Each method's parts against values that were worked out by hand."""

import pytest
import torch
from torch.nn import functional as F

from vqla_train.methods.cs_vqla import CsVqla, rp_distillation
from vqla_train.methods.der import logit_error
from vqla_train.methods.il2a import semantic_margins
from vqla_train.methods.parts.distillation import align_weights, knowledge_distillation
from vqla_train.methods.parts.importance import mean_gradient_power, penalty
from vqla_train.methods.parts.memory import herd, reservoir
from vqla_train.methods.vs import data_coherence, model_coherence

TEACHER = torch.tensor([[2.0, 1, 0], [0, 1, 3]], dtype=torch.float64)
STUDENT = torch.tensor([[1.0, 2, 0], [0.5, 0, 1.5]], dtype=torch.float64)
OVERLAPPING = torch.tensor([True, True, False])
INPUTS, CHANGE = torch.tensor([[1.0, -1], [1, 2]]), torch.tensor([[0.1, -0.2], [0, 0.3]])


@pytest.mark.parametrize(
    ("losses", "rows", "expected"),
    [
        ("released", [0, 1], 0.165509),
        ("released", [0], 0.103041),  # the empty group adds 0
        ("paper", [0, 1], 0.000759),
        ("paper", [1], 0.000096),
    ],
)
def test_rp_dist(losses, rows, expected):
    loss = rp_distillation(STUDENT[rows], TEACHER[rows], OVERLAPPING, CsVqla.Settings(losses=losses))
    assert loss.item() == pytest.approx(expected, abs=1e-6)


def test_rp_dist_sees_only_the_teacher_s_argmax_and_the_old_logits():
    def loss(student, teacher):
        return rp_distillation(student, teacher, OVERLAPPING, CsVqla.Settings())

    assert loss(F.pad(STUDENT, (0, 2), value=9.0), TEACHER**3) == loss(STUDENT, TEACHER)
    assert loss(STUDENT, TEACHER.flip(0)) != loss(STUDENT, TEACHER)


def test_lwf_and_its_zero_gradient_at_the_teacher():
    assert knowledge_distillation(STUDENT, TEACHER).item() == pytest.approx(1.047606, abs=1e-6)
    same = TEACHER.clone().requires_grad_()
    loss = knowledge_distillation(same, TEACHER)
    assert loss > 0
    assert torch.autograd.grad(loss, same)[0].abs().max() < 1e-12


def test_weight_aligning_halves_the_new_rows_once():
    weight = torch.tensor([[3.0, 4], [0, 1], [6, 8], [0, 2]])
    for old in (2, 2, 4, 0):
        align_weights(weight, old)
        assert weight.tolist() == [[3, 4], [0, 1], [3, 4], [0, 1]]


def test_herding_order_and_prefix():
    features = torch.tensor([[1.0, 0], [0, 2], [3, 4], [4, 3], [12, 5]])
    assert herd(features, 9) == [3, 2, 4, 1, 0]
    assert herd(features, 2) == [3, 2]


def test_ewc():
    weight = torch.eye(2, requires_grad=True)
    (fisher,) = mean_gradient_power((F.cross_entropy(weight @ x, torch.tensor(0)) for x in INPUTS), [weight], 2)
    torch.testing.assert_close(fisher, torch.tensor([[0.274328, 1.075998]] * 2))
    assert penalty(weight + CHANGE, weight, fisher).item() / 2 == pytest.approx(0.071312, abs=1e-6)
    at_anchor = penalty(weight, weight.detach(), fisher)
    assert at_anchor == 0
    assert not torch.autograd.grad(at_anchor, weight)[0].any()


def test_mas():
    weight = torch.eye(2, requires_grad=True)
    (omega,) = mean_gradient_power(((weight @ x).square().sum() for x in INPUTS), [weight], 1)
    assert omega.tolist() == [[2, 3], [3, 5]]
    assert penalty(weight + CHANGE, weight, omega).item() == pytest.approx(0.59)


def test_a_reservoir_keeps_each_sample_of_two_stages_equally_often():
    torch.manual_seed(0)
    counts = torch.zeros(20)
    for _ in range(2000):
        first = reservoir(0, 0, 8, 5)
        kept = torch.cat([first, torch.arange(8, 20)])[reservoir(5, 8, 12, 5)]
        assert len(kept.unique()) == 5
        counts[kept] += 1
    assert (counts / 2000 - 5 / 20).abs().max() < 0.035


def test_il2a_margins():
    torch.manual_seed(0)
    weight, roots = torch.randn(4, 6), torch.randn(3, 6, 6)
    margins = semantic_margins(weight, roots @ roots.mT, 2.5)
    assert margins[1, 3].item() == pytest.approx(
        1.25 * ((weight[3] - weight[1]) @ roots[1]).square().sum().item(), 1e-4
    )
    assert not margins.diagonal().any()
    assert margins.min() >= 0
    assert not semantic_margins(weight, torch.zeros(3, 6, 6), 2.5).any()
    diagonal = torch.rand(3, 6)
    torch.testing.assert_close(
        semantic_margins(weight, diagonal, 1), semantic_margins(weight, diagonal.diag_embed(), 1)
    )


def test_der_compares_only_the_columns_that_were_stored():
    stored = torch.tensor([[1.0, torch.nan], [0, 2]])
    assert logit_error(torch.tensor([[2.0, 50, 50], [0, 0, 50]]), stored).item() == pytest.approx(5 / 3)


def test_vs_coherence():
    unit, labels = torch.eye(2), torch.tensor([0, 1])
    assert model_coherence(unit, unit.flip(0), labels).item() == pytest.approx(2**0.5 + 0.1)
    assert model_coherence(unit, unit.flip(0), torch.tensor([1, 1])) == 0
    assert data_coherence(unit, labels, torch.tensor([[0.0, 1]])) == 2
    assert data_coherence(unit, labels + 1, torch.tensor([[0.0, 1]])) == 0
