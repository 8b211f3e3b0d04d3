"""Meshes, and the clean working surface made from any of them."""
