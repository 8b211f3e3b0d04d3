"""The Correspondence: reading it anywhere, inverting, composing and storing it."""
