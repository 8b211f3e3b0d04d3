"""Garments: finding and reading them, and adding their refitted copies."""
