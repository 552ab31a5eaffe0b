"""Class overlap, leakage, statistics and data cards."""
