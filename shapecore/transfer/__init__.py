"""The correspondence between two meshes, and what is carried through it."""
