"""Memory Aware Synapses (Aljundi et al., 2018)."""

from torch import Tensor

from vqla_train.core.batch import Batch
from vqla_train.methods.parts.importance import ImportanceMethod
from vqla_train.models.base import Output


class Mas(ImportanceMethod):
    summary = "Pull weights to their old values, by how much the output depends on them."
    power = 1

    def sensitive(self, output: Output, batch: Batch) -> Tensor:
        sizes = output.logits.square().sum(-1)
        answer = sizes.sum() if output.valid is None else (sizes * output.valid).sum() / output.valid.sum()
        return answer + (output.boxes.square().sum(-1) * batch["has_box"]).sum()
