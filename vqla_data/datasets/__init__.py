"""The named datasets: layout, vocabulary and default split."""
