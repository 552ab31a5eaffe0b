"""Read, apply annotations, check, ask, split and store."""
