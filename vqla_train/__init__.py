"""Continual learners for surgical visual question localized-answering."""
