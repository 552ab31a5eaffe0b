"""Backbones, extraction and the HDF5 store. Only `backbone`, `devices`, `worker` and `torch_dataset` need torch."""
