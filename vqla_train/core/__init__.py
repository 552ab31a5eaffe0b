"""The records that all layers share: stages, batches, results and tensor files."""
