"""Library work that runs beside Blender, in a child process that can be killed."""
