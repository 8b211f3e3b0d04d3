"""What Transfer reads from a source and writes to a target, one kind of layer a module."""
