"""Experience Replay (Chaudhry et al., 2019)."""

from pydantic import Field
from torch import Tensor

from vqla_train.core.batch import Batch, join
from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import Method
from vqla_train.engine.table import SampleTable
from vqla_train.methods.parts.memory import frame_reservoir, pick, reservoir, with_replay


class ExperienceReplay(Method):
    summary = "Train on a random memory of earlier samples beside each batch."
    stores = "P2: weights, samples"
    capturable = plain_first_stage = True

    class Settings(Method.Settings):
        memory: int = Field(500, ge=0, description="How many samples are kept.")

    settings: Settings

    @property
    def keeps_samples(self) -> bool:
        return self.settings.memory > 0

    def loss(self, batch: Batch) -> Tensor:
        return super().loss(with_replay(batch, self.memory))

    def entering(self, samples: Batch) -> Batch:
        """Samples as they are stored."""
        return samples

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        held, seen = (self.memory.size, self.notes["seen"]) if self.memory else (0, 0)
        if table.by_frames:
            index = frame_reservoir(self.memory, table, self.settings.memory)
        else:
            index = reservoir(held, seen, len(table), self.settings.memory)
        old, new = (pick(self.memory, table, index[mask]) for mask in (index < held, index >= held))
        parts = [part for part in (old, new and self.entering(new)) if part]
        self.memory = join(parts) if parts else Batch()
        self.notes["seen"] = seen + len(table)
