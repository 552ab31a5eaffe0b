"""CLVQA's symbolic replay (Lei et al., 2023), with a count table standing in for its language model."""

from collections import Counter
from collections.abc import Iterable

import torch
from pydantic import Field
from torch import Tensor

from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch, is_frame_column, join, padded
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import ClassifierMethod
from vqla_train.engine.table import SampleTable


def relations(pairs: list[QAPair]) -> list[str]:
    """For each pair, what its frame's pairs say of its subject: tool, action, organ and quadrant."""
    said: dict[object, str] = {}
    for pair in pairs:
        said.setdefault((pair.key, pair.type, None if pair.type == "organ" else pair.subject), pair.answer)

    def phrase(pair: QAPair) -> str:
        def part(type: str, subject: str | None) -> str | None:
            return pair.answer if pair.type == type else said.get((pair.key, type, subject))

        parts = (pair.subject, part("action", pair.subject), part("organ", None), part("location", pair.subject))
        return " ".join(dict.fromkeys(filter(None, parts))) or pair.answer

    return [phrase(pair) for pair in pairs]


def _without_frames(batch: Batch, hidden: Tensor) -> Batch:
    """With zeros for the pictures and the objects of the frames that `hidden` marks."""
    columns = {name: column for name, column in batch.items() if is_frame_column(name)}
    return batch.plus(**{name: c * ~hidden.view(-1, *[1] * (c.dim() - 1)) for name, c in columns.items()})


class Clvqa(ClassifierMethod):
    summary = "Replay questions about remembered scene relations, as text with no image."
    stores = "P1: weights, counts of relations and questions"
    capturable = True

    class Settings(ClassifierMethod.Settings):
        replay: float = Field(1.5, gt=0, description="Replayed samples for each real one.")
        hidden_share: float = Field(0.15, ge=0, le=1, description="Real samples that get text in place of the image.")

    settings: Settings

    def extra_texts(self, stage: Stage) -> Iterable[str]:
        self.described = [
            f"{pair.question} {relation}"
            for pair, relation in zip(stage.train.pairs, relations(stage.train.pairs), strict=True)
        ]
        return self.described

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        described = table.columns["described"] = self.model.tokenize(self.described).to(self.device)
        table.columns["tokens"] = padded(table.columns["tokens"], described.shape[1:])
        if self.stages:
            texts, labels, counts = zip(*self.notes["counts"], strict=True)
            self.replayable = Batch(
                tokens=self.model.tokenize(texts).to(self.device),
                label=torch.tensor(labels, device=self.device),
                reached=torch.tensor(counts, device=self.device).cumsum(0) / sum(counts),
            )

    def _replayed(self, like: Batch) -> Batch:
        """Questions without boxes, about one blank frame."""
        chances = torch.rand(max(1, round(self.settings.replay * like.size)), device=self.device)
        drawn = torch.searchsorted(self.replayable["reached"][:-1], chances)
        first = torch.zeros_like(drawn)
        blank = _without_frames(like.gather(first, first[:1], first), first[:1] == 0)
        tokens, labels = self.replayable["tokens"][drawn], self.replayable["label"][drawn]
        return blank.plus(tokens=tokens, label=labels, has_box=torch.zeros_like(chances))

    def loss(self, batch: Batch) -> Tensor:
        hidden = torch.rand(batch.frames, device=self.device) < self.settings.hidden_share
        tokens = torch.where(hidden[batch["frame"], None], batch["described"], batch["tokens"])
        both = _without_frames(batch, hidden).plus(tokens=tokens)
        if self.stages:
            both = join([both, self._replayed(batch)])
        output = self.model(both)
        boxes = self.box_losses(output, both)[: batch.size].mean() + self.extra_term(output, both)
        return self.mu * self.model.answer_loss(output, both).mean() + boxes

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        counts = Counter({(text, label): count for text, label, count in self.notes.get("counts", [])})
        counts.update(zip(self.described, table.columns["label"].tolist(), strict=True))
        self.notes["counts"] = [[text, label, count] for (text, label), count in sorted(counts.items())]
