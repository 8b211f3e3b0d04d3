"""The errors of a transfer that a user can cause."""

from shapecore.errors import ShapeCoreError


class TransferError(ShapeCoreError):
    """Data cannot be carried across as asked."""


class StaleMatchError(ShapeCoreError):
    """A mesh has been edited since it was matched."""
