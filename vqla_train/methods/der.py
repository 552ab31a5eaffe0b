"""Dark Experience Replay, DER++ (Buzzega et al., 2020)."""

import torch
from pydantic import Field
from torch import Tensor

from vqla_train.core.batch import Batch, join
from vqla_train.methods.er import ExperienceReplay
from vqla_train.methods.parts.memory import draw
from vqla_train.models.base import Output


def logit_error(logits: Tensor, stored: Tensor) -> Tensor:
    """The mean squared error over the entries that existed when they were stored; the others are NaN."""
    common = tuple(slice(min(sizes)) for sizes in zip(logits.shape, stored.shape, strict=True))
    logits, stored = logits[common], stored[common]
    existed = ~stored.isnan()
    return ((logits - stored.nan_to_num()) * existed).square().sum() / existed.sum().clamp_min(1)


class DarkReplay(ExperienceReplay):
    summary = "Replay a random memory, and keep matching the logits and boxes it was stored with."
    stores = "P2: weights, samples and their logits"

    class Settings(ExperienceReplay.Settings):
        alpha: float = Field(0.3, ge=0, description="α, the weight of matching the stored outputs.")
        beta: float = Field(0.5, ge=0, description="β, the weight of a second batch's task loss; 0 is plain DER.")

    settings: Settings

    def entering(self, samples: Batch) -> Batch:
        def outputs(batch: Batch) -> dict[str, Tensor]:
            output: Output = self.model(batch)
            logits = output.logits if output.valid is None else output.logits.where(output.valid[..., None], torch.nan)
            return {"stored_logits": logits, "stored_boxes": output.boxes}

        return samples.plus(**self.collect(samples, outputs))

    def loss(self, batch: Batch) -> Tensor:
        if not self.memory:
            return super().loss(batch)
        size, settings = batch.size, self.settings
        matched = draw(self.memory, batch)
        samples = join([matched, batch, *([draw(self.memory, batch)] if settings.beta else [])])
        output = self.model(samples)
        task = self.mu * self.model.answer_loss(output, samples) + self.box_losses(output, samples)
        moved = ((output.boxes[:size] - matched["stored_boxes"]).square().mean(-1) * matched["has_box"]).mean()
        dark = (
            self.mu * logit_error(output.logits[:size], matched["stored_logits"]) + self.train_config.box_scale * moved
        )
        learned = (task[size : 2 * size].sum() + settings.beta * task[2 * size :].sum()) / size
        return learned + self.extra_term(output, samples) + settings.alpha * dark
