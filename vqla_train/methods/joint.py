"""The ceiling: no continual learning at all."""

from vqla_train.core.stage import Stage
from vqla_train.engine.gradient import Method


class Joint(Method):
    summary = "A new model trained on all stages so far at once: the ceiling."
    stores = "P2: all earlier datasets"
    capturable = plain_first_stage = reads_earlier = True
    unused_settings = ("train.later_epochs", "train.later_learning_rate")

    def schedule(self, stage: Stage) -> tuple[int, float]:
        return self.train_config.epochs, self.train_config.learning_rate
