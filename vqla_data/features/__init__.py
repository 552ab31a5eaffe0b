"""Backbones, extraction and the HDF5 store. Checking and reading stored features imports no torch."""
