"""What the models say of one frame."""

from dataclasses import dataclass

import numpy as np

DEPTH_OFFSET_MM = 15
"""Inverse depth is 1 / (z + this), scaled from 0 to 1. At a wide lens's rim z nears 0, and 1 / z there would take up
the whole scale."""


@dataclass(frozen=True, eq=False)
class FrameOutputs:
    """Square maps from 0 to 1 that span the field of view's box. A field has the name of the model file's output
    that fills it, so a new output is a new field, with a default for the models that lack it."""

    probability: np.ndarray
    inverse_depth: np.ndarray


@dataclass(frozen=True, eq=False)
class Region:
    """An outline (N, 2) in pixels of the field of view's box, and the mean probability inside it."""

    polygon: np.ndarray
    confidence: float
