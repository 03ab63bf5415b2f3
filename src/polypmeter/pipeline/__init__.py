"""Frames to an Analysis."""
