"""The workspace: datasets, annotations, locks and atomic writes."""
