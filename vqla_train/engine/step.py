"""One optimiser step. On CUDA it is captured as a graph and replayed, so the host only launches it."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.engine.config import TrainConfig

WARM_UP_STEPS = 2
Shapes = tuple[int, int, int]
"""A batch's questions, frames and columns."""


class Stepper:
    def __init__(
        self, loss: Callable[[Batch], Tensor], parameters: list[Tensor], config: TrainConfig, capture: bool
    ) -> None:
        self.loss, self.parameters, self.clip = loss, parameters, config.clip
        device = parameters[0].device
        self.capture = capture and config.cuda_graphs and device.type == "cuda"
        self.rate = torch.zeros((), device=device)
        self.optimiser = torch.optim.AdamW(
            parameters,
            lr=self.rate,
            eps=config.epsilon,
            weight_decay=config.weight_decay,
            fused=True,
            capturable=self.capture,
        )
        self._seen: Counter[Shapes] = Counter()
        self._graphs: dict[Shapes, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}
        self._stream = torch.cuda.Stream() if self.capture else None

    def __call__(self, batch: Batch, rate: float) -> Tensor:
        """Step, and give the loss without waiting for it. It holds until the next step."""
        self.rate.fill_(rate)
        if self._stream is None:
            return self._step(batch)
        shapes = batch.size, batch.frames, len(batch)
        if shapes not in self._graphs:
            self._seen[shapes] += 1
            if self._seen[shapes] <= WARM_UP_STEPS:
                self._stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(self._stream):
                    loss = self._step(batch)
                torch.cuda.current_stream().wait_stream(self._stream)
                return loss
            graph, inputs = torch.cuda.CUDAGraph(), Batch({name: column.clone() for name, column in batch.items()})
            # Thread-local, because another thread may be reading features ahead.
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._graphs[shapes] = graph, inputs, self._step(inputs)
        graph, inputs, loss = self._graphs[shapes]
        for name, column in batch.items():
            inputs[name].copy_(column)
        graph.replay()
        return loss

    def _step(self, batch: Batch) -> Tensor:
        loss = self.loss(batch)
        loss.backward()
        if self.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.clip)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        moments = self.optimiser.state_dict()["state"]
        return {f"{index}/{name}": value for index, entry in moments.items() for name, value in entry.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            index, _, name = key.partition("/")
            moments.setdefault(int(index), {})[name] = value
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self.optimiser.param_groups[0]["lr"] = self.rate
