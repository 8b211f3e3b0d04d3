"""The errors of indexing, searching and training."""

from shapecore.errors import FileError, ShapeCoreError


class LabelError(ShapeCoreError):
    """Labels name unknown shapes, or are too few to learn from or to score."""


class MethodError(FileError):
    """An index or a model comes from a version that describes shapes another way."""
