"""Metrics as pure functions, class groups and the blind floor. Nothing here imports torch."""
