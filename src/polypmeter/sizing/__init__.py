"""Outlines to millimetres: lenses, scale sources, descriptors, aggregation and intervals."""
