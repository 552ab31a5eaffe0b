"""A stage's samples as tensors: tokenized once, with features on the device if they fit and streamed if not."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from vqla_data.errors import VqlaError
from vqla_data.features.file import FeatureFile
from vqla_data.schema import Box
from vqla_train.core.batch import Batch
from vqla_train.core.stage import Features, Queries, Samples, Stage
from vqla_train.models.base import Model
from vqla_train.models.boxes import from_corners

CPU_FEATURE_BYTES = 2 << 30
GPU_SHARE = 0.4
READ_BYTES = 64 << 20
NO_IMAGE = (1, 1)
"""The shape of the single zero that stands for the image when a run reads questions alone."""


class Visuals:
    """The distinct frames that some queries ask about."""

    def __init__(self, parts: Sequence[Queries], shape: tuple[int, int], device: str, gigabytes: float | None) -> None:
        self.shape, self.device = shape, device
        self.sources: list[Features | None] = [part.features for part in parts]
        wanted = np.array([(source, row) for source, part in enumerate(parts) for row in part.rows])
        self.frames, places = np.unique(wanted, axis=0, return_inverse=True)
        self.places = torch.from_numpy(places.reshape(-1))
        """Each query's index in `frames`."""
        if gigabytes is not None:
            budget = gigabytes * 2**30
        else:
            budget = GPU_SHARE * torch.cuda.mem_get_info()[0] if device == "cuda" else CPU_FEATURE_BYTES
        frame_bytes = 2 * shape[0] * shape[1]
        self.resident = None
        if len(self.frames) * frame_bytes <= budget:
            self.resident = torch.empty(len(self.frames), *shape, dtype=torch.float16, device=device)
            for chunk in torch.arange(len(self.frames)).split(max(1, READ_BYTES // frame_bytes)):
                self.resident[chunk[0] : chunk[-1] + 1] = self._read(chunk)

    def _read(self, places: Tensor) -> Tensor:
        wanted = self.frames[places.numpy()]
        found = np.zeros((len(wanted), *self.shape), np.float16)
        for index, source in enumerate(self.sources):
            if source is not None and (here := wanted[:, 0] == index).any():
                found[here] = source.read(wanted[here, 1].tolist())
        return torch.from_numpy(found)

    def stream(self, order: Tensor, size: int) -> Iterator[Tensor]:
        """The features of these queries, `size` at a time. From disk, the next are read while these are used."""
        if self.resident is not None:
            yield from (self.resident[places] for places in self.places[order].to(self.device).split(size))
            return
        first, *rest = self.places[order].split(size)
        with ThreadPoolExecutor(1) as reader:
            pending = reader.submit(self._read, first)
            for places in rest:
                ready, pending = pending.result(), reader.submit(self._read, places)
                yield self._moved(ready)
            yield self._moved(pending.result())

    def _moved(self, features: Tensor) -> Tensor:
        return features.pin_memory().to(self.device, non_blocking=True) if self.device == "cuda" else features


class SampleTable:
    def __init__(self, model: Model, parts: Sequence[Queries], device: str, feature_gb: float | None = None) -> None:
        self.device = device
        self.visuals = Visuals(parts, model.visual_shape, device, feature_gb)
        self.columns = Batch(tokens=model.tokenize([text for part in parts for text in part.questions]).to(device))
        """Everything but `visual`, on the device. A column that a method adds here arrives in every batch."""
        regions = [
            part.features.read_boxes(part.rows) if isinstance(part.features, FeatureFile) else None for part in parts
        ]
        if found := [torch.from_numpy(boxes).half() for boxes in regions if boxes is not None]:
            if len(found) < len(parts):
                raise VqlaError(
                    "Some of the imported features have region boxes and some have none; import them alike."
                )
            self.columns["regions"] = torch.cat(found).to(device)

    def __len__(self) -> int:
        return self.columns.size

    def batches(self, size: int, order: Tensor | None = None) -> Iterator[Batch]:
        order = torch.arange(len(self)) if order is None else order.cpu()
        for index, visual in zip(order.to(self.device).split(size), self.visuals.stream(order, size), strict=True):
            yield self.columns.take(index).plus(visual=visual)

    def take(self, index: Tensor) -> Batch:
        return next(self.batches(max(len(index), 1), index))

    def add_targets(self, model: Model, parts: Sequence[Samples], stage: Stage) -> None:
        """Add what training needs; the model must already know these answers."""
        pairs = [pair for part in parts for pair in part.pairs]
        corners = [
            pair.box.scaled(1 / frame.width, 1 / frame.height) if pair.box else Box(0, 0, 1, 1)
            for part in parts
            for pair in part.pairs
            for frame in [part.frames[pair.key]]
        ]
        answers = {answer: index for index, answer in enumerate(model.answers)}
        subjects: dict[str | None, int] = {subject: index for index, subject in enumerate(model.subjects)}
        columns = {
            "label": torch.tensor([answers[pair.answer] for pair in pairs]),
            "box": from_corners(torch.tensor(corners, dtype=torch.float32)),
            "has_box": torch.tensor([float(pair.box is not None) for pair in pairs]),
            "concept": torch.tensor([subjects.get(pair.subject, -1) for pair in pairs]),
            "task": torch.full((len(pairs),), stage.task),
            "group": torch.full((len(pairs),), stage.group),
            **model.target_columns(pairs),
        }
        self.columns.update({name: column.to(self.device) for name, column in columns.items()})


BatchFunction = Callable[[Batch], dict[str, Tensor]]
