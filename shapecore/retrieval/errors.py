"""The errors of indexing, searching and training."""

from shapecore.errors import ShapeCoreError


class LabelError(ShapeCoreError):
    """Labels name unknown shapes, or are too few to learn from or to score."""
