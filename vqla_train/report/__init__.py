"""Tables, intervals and HTML reports of runs and comparisons. Nothing here imports torch."""
