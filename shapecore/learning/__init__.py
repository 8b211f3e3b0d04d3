"""Metric learning on plain arrays."""
