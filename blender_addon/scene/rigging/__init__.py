"""Armatures: reading a template, making its fitted copy, and giving that the actions."""
