"""CLVQA's symbolic replay (Lei et al., 2023), with a count table standing in for its language model."""

from collections import Counter
from collections.abc import Iterable

import torch
from pydantic import Field
from torch import Tensor

from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch, join, padded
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


class Clvqa(ClassifierMethod):
    summary = "Replay questions about remembered scene relations, as text with no image."
    stores = "P1: weights, counts of relations and questions"
    capturable = True

    class Settings(ClassifierMethod.Settings):
        replay: float = Field(1.5, gt=0, description="Replayed samples for each real one.")
        hidden_share: float = Field(0.15, ge=0, le=1, description="Real samples that get text in place of the image.")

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

    def loss(self, batch: Batch) -> Tensor:
        hidden = torch.rand(batch.size, 1, device=self.device) < self.settings.hidden_share
        tokens = torch.where(hidden, batch["described"], batch["tokens"])
        real = both = batch.plus(tokens=tokens, visual=batch["visual"] * ~hidden[..., None])
        if self.stages:
            chances = torch.rand(max(1, round(self.settings.replay * batch.size)), device=self.device)
            replayed = self.replayable.take(torch.searchsorted(self.replayable["reached"][:-1], chances))
            both = join([real, replayed.plus(visual=real["visual"].new_zeros(len(chances), *self.model.visual_shape))])
        output = self.model(both)
        boxes = self.box_term(output._replace(boxes=output.boxes[: batch.size]), batch)
        return self.mu * self.model.answer_loss(output, both).mean() + boxes

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        counts = Counter({(text, label): count for text, label, count in self.notes.get("counts", [])})
        counts.update(zip(self.described, table.columns["label"].tolist(), strict=True))
        self.notes["counts"] = [[text, label, count] for (text, label), count in sorted(counts.items())]
