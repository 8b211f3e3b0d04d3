"""Mesh files, tables, and the one archive format that stored things use."""
