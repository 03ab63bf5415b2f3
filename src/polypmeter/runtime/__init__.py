"""Model files, inference sessions and the bundled weights."""
