"""The Laplacian, its spectrum, and the descriptors built on it."""
