"""One module a mesh format. They need no mesh library, so they run inside Blender too."""
