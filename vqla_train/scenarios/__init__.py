"""Scenarios. Each only makes a plan of stages."""
