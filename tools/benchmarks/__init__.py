"""Each benchmark has a `run` that gives its cases, on generated data."""
