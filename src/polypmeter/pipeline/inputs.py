"""Checks on what callers pass in."""

from os import PathLike
from pathlib import Path

import numpy as np

from polypmeter.errors import UsageError
from polypmeter.media.stills import read_image

PathName = str | PathLike[str]


def as_rgb(image: np.ndarray | PathName) -> np.ndarray:
    if isinstance(image, str | PathLike):
        return read_image(Path(image))
    rgb = np.ascontiguousarray(image)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise UsageError(f"an image is an RGB uint8 array of shape (height, width, 3), not {rgb.dtype} {rgb.shape}")
    return rgb
