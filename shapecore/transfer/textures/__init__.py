"""Baking: images on the source, drawn again in the target's own UV layout."""
