"""Self-organizing maps, many at a time."""
