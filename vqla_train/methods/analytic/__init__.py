"""The parts of `--method analytic`: ridge regressions on frozen features, which carry only sums between stages."""
