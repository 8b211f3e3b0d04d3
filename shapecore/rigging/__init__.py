"""Rigs: fitting one character's skeleton and weights to another, and playing its motion there."""
