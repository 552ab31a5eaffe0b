"""What GPUs and bf16 CPUs need of a step, checked on any machine."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from tests.train.tiny import learner_after
from vqla_train.engine import gradient
from vqla_train.methods import get_method, method_names
from vqla_train.models.encoder_layer import Packing

CASES = [(name, {}) for name in method_names() if get_method(name).uses_preset and name != "joint"]
CASES += [("icarl", {"memory": 30}), ("der", {"architecture": "vl-t5"}), ("vqacl", {"architecture": "vl-t5"})]
GROUNDED = ("cs-vqla", "der", "clvqa", "vqacl", "climb", "ssre", "il2a")
CASES += [(name, {"model": "grounder"}) for name in GROUNDED]
IDS = ["-".join([name, *map(str, settings.values())]) for name, settings in CASES]
# Each of these needs a tensor's values on the host, or copies values from it.
WAITING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "nonzero", "masked_select", "unique"}
WAITING |= {"bincount", "equal", "tensor", "new_tensor", "cpu", "numpy"}


class Waits(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        index = args[1] if name in ("__getitem__", "__setitem__") else ()
        parts = index if isinstance(index, tuple) else (index,)
        if name in WAITING or any(isinstance(part, torch.Tensor) and part.dtype == torch.bool for part in parts):
            self.found.add(name)
        return function(*args, **(kwargs or {}))


def test_the_watch_sees_a_wait():
    values = torch.randn(4)
    with Waits() as waits:
        values[values > 0].sum().item()
    assert waits.found == {"__getitem__", "item"}


@pytest.mark.parametrize(("method", "settings"), CASES, ids=IDS)
def test_a_later_step_agrees_in_bf16_and_never_waits_for_values(stages, monkeypatch, method, settings):
    few = {"samples": 4} if method in ("ewc", "mas") else {}
    learner, plan = learner_after(stages, method, 1, epochs=1, precision="fp32", **few, **settings)
    batch = next(learner.prepare(plan[1].stage).batches(16))

    def loss():
        torch.manual_seed(0)
        with learner.autocast():
            return learner.loss(batch)

    learner.model.eval()
    exact = loss().item()
    monkeypatch.setattr(gradient, "autocast_dtype", lambda device: torch.bfloat16)
    learner.train_config.precision = "auto"
    assert exact != loss().item() == pytest.approx(exact, rel=0.1, abs=0.3)
    assert len(learner.predict(plan[1].tests[1].select("few", plan[1].tests[1].pairs[:4]).queries(learner.recipe))) == 4

    monkeypatch.setattr(Packing, "__init__", lambda self, mask: vars(self).update(mask=mask, index=None))  # as on CUDA
    learner.model.train()
    torch.manual_seed(0)
    with Waits() as waits:
        with learner.autocast():
            value = learner.loss(batch)
        value.backward()
    assert all(
        parameter.grad.isfinite().all() for parameter in learner.model.parameters() if parameter.grad is not None
    )
    assert not (waits.found and learner.capturable and learner.model.capturable), waits.found
