"""Choosing samples to keep, and drawing from them."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vqla_train.core.batch import Batch, join
from vqla_train.engine.gradient import Method
from vqla_train.engine.table import SampleTable


def draw(memory: Batch, like: Batch) -> Batch:
    """As many remembered questions as `like` has, about as many frames. No shape depends on the draw."""
    device = memory["frame"].device
    questions = torch.randint(memory.size, (like.frames,), device=device)
    frames, places = memory["frame"][questions], torch.arange(like.size, device=device) % like.frames
    if like.size > like.frames:
        about_its_frame = memory["frame"] == frames[places, None]
        questions = (about_its_frame + torch.rand(about_its_frame.shape, device=device)).argmax(1)
    return memory.gather(questions, frames, places)


def with_replay(batch: Batch, memory: Batch) -> Batch:
    """The batch and as many remembered samples, for one pass through the model."""
    return join([batch, draw(memory, batch)]) if memory else batch


def frame_reservoir(memory: Batch, table: SampleTable, size: int) -> Tensor:
    """As `reservoir`, but of whole frames: each draws a lot, and the questions with the lowest lots are kept."""
    table.add(lot=torch.rand(table.frames)[table.visuals.frame_of])
    lots = torch.cat([samples["lot"] for samples in (memory, table.columns) if samples])
    return lots.cpu().argsort(stable=True)[:size].sort().values


def reservoir(held: int, seen: int, offered: int, size: int) -> Tensor:
    """What a reservoir of `size` holds after more samples, as sorted indices into the held and then the offered."""
    slots = list(range(held))
    for index, chance in enumerate(torch.rand(offered, dtype=torch.float64).tolist()):
        if len(slots) < size:
            slots.append(held + index)
        elif (slot := int(chance * (seen + index + 1))) < size:
            slots[slot] = held + index
    return torch.tensor(sorted(slots), dtype=torch.long)


def herd(features: Tensor, count: int) -> list[int]:
    """The samples that, one after another, bring the mean of those chosen nearest to the mean of all."""
    unit = F.normalize(features.cpu(), dim=1)
    mean, total = unit.mean(0), torch.zeros(unit.shape[1])
    chosen: list[int] = []
    for picks in range(1, min(count, len(unit)) + 1):
        # Among unit vectors, the one that minimises the distance has the largest product with what is lacking.
        fit = unit @ (picks * mean - total)
        fit[chosen] = -torch.inf
        chosen.append(int(fit.argmax()))
        total += unit[chosen[-1]]
    return chosen


def pick(memory: Batch, table: SampleTable, index: Tensor) -> Batch:
    """Samples by their index into the memory and then the table, in the order given."""
    held = memory.size if memory else 0
    old = index < held
    parts = [memory.take(index[old].to(table.device))] if old.any() else []
    parts += [table.take(index[~old] - held)] if not old.all() else []
    back = torch.argsort(~old, stable=True).argsort().to(table.device)
    return join(parts).take(back) if parts else Batch()


def features_of(method: Method, samples: SampleTable | Batch) -> Batch:
    """Each sample's `features` under the current model, and its `label`."""
    return method.collect(samples, lambda batch: {"features": method.model(batch).features, "label": batch["label"]})


def herded_memory(method: Method, table: SampleTable, size: int) -> Batch:
    """An equal share for each class. This stage's classes are herded anew; the others lose their list's tail."""
    found = join([features_of(method, samples) for samples in (method.memory, table) if samples])
    labels, current = found["label"].cpu(), set(table.columns["label"].tolist())
    classes, counts = labels.unique(return_counts=True)
    share, chosen = max(1, size // len(classes)), []
    # With more classes than places, as with free-text answers, the commonest get one each.
    for label in classes[counts.argsort(descending=True, stable=True)[:size]].tolist():
        members = (labels == label).nonzero()[:, 0]
        chosen.append(members[herd(found["features"][members], share)] if label in current else members[:share])
    kept = pick(method.memory, table, torch.cat(chosen)) if chosen else Batch()
    return Batch({name: column for name, column in kept.items() if not name.startswith("teacher_")})


def class_sums(features: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """The sum of each class's features, and its count."""
    sums = features.new_zeros(classes, features.shape[1]).index_add_(0, labels, features)
    return sums, labels.bincount(minlength=classes)
