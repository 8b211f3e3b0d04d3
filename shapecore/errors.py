"""The errors that a user can cause."""


class ShapeCoreError(Exception):
    """Something about the input is wrong. The message names the cause and the cure."""


class MeshError(ShapeCoreError):
    """A mesh cannot be worked on."""


class FileError(ShapeCoreError):
    """A file cannot be read or written."""


class LandmarkError(ShapeCoreError):
    """Landmarks are out of range, too few, or contradict each other."""


class TransferError(ShapeCoreError):
    """Data cannot be carried across as asked."""


class StaleMatchError(ShapeCoreError):
    """A mesh has been edited since it was matched."""


class RigError(ShapeCoreError):
    """A rig is malformed, or does not belong to its mesh."""
