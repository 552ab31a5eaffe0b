"""Fine-tuning: the loop with no hook."""

from vqla_train.engine.gradient import Method


class FineTuning(Method):
    summary = "Fine-tuning, with nothing against forgetting."
    stores = "P0: weights"
    capturable = plain_first_stage = True
