"""Finding where each point of one shape lies on another."""
