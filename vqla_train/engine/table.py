"""A stage's samples as tensors: tokenized once, with features on the device if they fit and streamed if not."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from vqla_data.errors import VqlaError
from vqla_data.threads import unjoined_pool
from vqla_train.core.batch import Batch
from vqla_train.core.stage import Queries
from vqla_train.models.base import Model

CPU_FEATURE_BYTES = 2 << 30
GPU_SHARE = 0.4
READ_BYTES = 64 << 20
QUESTION_MULTIPLE = 16

BatchFunction = Callable[[Batch], dict[str, Tensor]]


class Visuals:
    """The features, or the pixels, of the distinct frames that some queries ask about."""

    def __init__(
        self, model: Model, parts: Sequence[Queries], device: str, gigabytes: float | None, pixels: bool = False
    ) -> None:
        self.parts, self.device, self.picture_size = parts, device, model.picture_size if pixels else None
        self.shape = (*self.picture_size, 3) if self.picture_size else (model.grid.patches, model.grid.channels)
        self.dtype = torch.uint8 if self.picture_size else torch.float16
        wanted = np.array([(index, row, at) for index, part in enumerate(parts) for at, row in enumerate(part.rows)])
        _, first, places = np.unique(wanted[:, :2], axis=0, return_index=True, return_inverse=True)
        self.frames = wanted[first]
        """For each frame: its part, its row in that part's features, and the part's first question about it."""
        self.frame_of = torch.from_numpy(places.reshape(-1))
        """Each question's index in `frames`."""
        if gigabytes is not None:
            budget = gigabytes * 2**30
        else:
            budget = GPU_SHARE * torch.cuda.mem_get_info()[0] if device == "cuda" else CPU_FEATURE_BYTES
        frame_bytes = self.dtype.itemsize * int(np.prod(self.shape))
        self.resident = None
        if len(self.frames) * frame_bytes <= budget:
            self.resident = torch.empty(len(self.frames), *self.shape, dtype=self.dtype, device=device)
            for chunk in torch.arange(len(self.frames)).split(max(1, READ_BYTES // frame_bytes)):
                self.resident[chunk[0] : chunk[-1] + 1] = self._read(chunk)

    def _read(self, frames: Tensor) -> Tensor:
        wanted = self.frames[frames.numpy()]
        found = torch.zeros(len(wanted), *self.shape, dtype=self.dtype)
        for index, part in enumerate(self.parts):
            if (here := wanted[:, 0] == index).any():
                if self.picture_size:
                    found.numpy()[here] = [part.pictures[at].load(self.picture_size) for at in wanted[here, 2]]
                elif part.features is not None:
                    found.numpy()[here] = part.features.read(wanted[here, 1].tolist())
        return found

    def regions(self) -> Tensor | None:
        """frames × patches × 4: the corners of imported region features."""
        readers = [getattr(part.features, "read_boxes", lambda rows: None) for part in self.parts]
        boxes = [read(self.frames[self.frames[:, 0] == index, 1]) for index, read in enumerate(readers)]
        found = [torch.from_numpy(corners).half() for corners in boxes if corners is not None]
        if 0 < len(found) < len(boxes):
            raise VqlaError("Some of the imported features have region boxes and some have none; import them alike.")
        return torch.cat(found) if found else None

    def stream(self, batches: Sequence[Tensor]) -> Iterator[Tensor]:
        """The features of each batch of frames. From disk, the next are read while these are used."""
        if self.resident is not None:
            yield from (self.resident[frames] for frames in _on_device(batches, self.device))
            return
        with unjoined_pool(1) as reader:
            pending = reader.submit(self._read, batches[0])
            for frames in batches[1:]:
                ready, pending = pending.result(), reader.submit(self._read, frames)
                yield self._moved(ready)
            yield self._moved(pending.result())

    def _moved(self, features: Tensor) -> Tensor:
        return features.pin_memory().to(self.device, non_blocking=True) if self.device == "cuda" else features


def _on_device(indices: Sequence[Tensor], device: str) -> Sequence[Tensor]:
    """Copied at once, since each copy makes the host wait."""
    return torch.cat(list(indices)).to(device).split([len(index) for index in indices])


class SampleTable:
    """All questions of a stage, or of a test set, with their frames. Its length is the number of questions."""

    def __init__(self, model: Model, parts: Sequence[Queries], device: str, feature_gb: float | None = None) -> None:
        self.device, self.by_frames = device, model.batch_unit == "frames"
        self.visuals = Visuals(model, parts, device, feature_gb)
        self.pictures = Visuals(model, parts, device, feature_gb, pixels=True) if model.picture_size else None
        self.columns = Batch()
        """A batch's columns but for `visual` and `pixels`, on the device. A method may add its own."""
        tokens = model.tokenize([text for part in parts for text in part.questions])
        self.add(tokens=tokens, frame=self.visuals.frame_of)
        if (regions := self.visuals.regions()) is not None:
            self.add(regions=regions)

    def __len__(self) -> int:
        return self.columns.size

    @property
    def frames(self) -> int:
        return len(self.visuals.frames)

    def add(self, **columns: Tensor) -> None:
        """Move columns to the device and into every batch."""
        self.columns.update({name: column.to(self.device) for name, column in columns.items()})

    def batches(self, size: int, order: Tensor | None = None) -> Iterator[Batch]:
        """`size` questions at a time: all of them, or those in `order`."""
        return self._load((torch.arange(len(self)) if order is None else order.cpu()).split(size), self.by_frames)

    def take(self, questions: Tensor) -> Batch:
        """These questions, with each of their frames once."""
        return next(self._load([questions.cpu()], once=True))

    def shuffled(self, size: int) -> Sequence[Tensor]:
        """The questions of each batch of one epoch. `size` counts the model's `batch_unit`."""
        if not self.by_frames:
            return torch.randperm(len(self)).split(size)
        turn = torch.randperm(self.frames)[self.visuals.frame_of]
        return turn.argsort(stable=True).split((turn // size).bincount().tolist())

    def steps(self, size: int) -> int:
        """The batches in an epoch."""
        return -(-(self.frames if self.by_frames else len(self)) // size)

    def epoch(self, size: int, few_shapes: bool = False, pixels: bool = True) -> Iterator[Batch]:
        """Shuffled batches. With `few_shapes`, which CUDA graphs need, a few questions are repeated to fill each."""
        batches = self.shuffled(size)
        if few_shapes and self.by_frames:
            fills = (torch.randint(len(index), (-len(index) % QUESTION_MULTIPLE,)) for index in batches)
            batches = [torch.cat([index, index[fill]]) for index, fill in zip(batches, fills, strict=True)]
        return self._load(batches, self.by_frames, pixels)

    def _load(self, batches: Sequence[Tensor], once: bool, pixels: bool = True) -> Iterator[Batch]:
        """Unless `once`, each question has a copy of its frame, which gives batches of one size the same shapes."""
        asked = (self.visuals.frame_of[questions] for questions in batches)
        found = (
            frames.unique(return_inverse=True) if once else (frames, torch.arange(len(frames))) for frames in asked
        )
        frames, places = zip(*found, strict=True)
        indices = (_on_device(index, self.device) for index in (batches, frames, places))
        pictures = self.pictures.stream(frames) if self.pictures and pixels else None
        for *index, visual in zip(*indices, self.visuals.stream(frames), strict=True):
            batch = self.columns.gather(*index).plus(visual=visual)
            yield batch.plus(pixels=next(pictures)) if pictures else batch
