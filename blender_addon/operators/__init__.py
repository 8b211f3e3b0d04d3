"""Operators, one file a task."""
