"""Materials for a target that has a UV layout of its own."""
