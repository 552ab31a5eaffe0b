"""A run: its settings, its runner, its checkpoints and its evaluation."""
