"""Detections to polyps."""
