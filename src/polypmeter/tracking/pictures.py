"""A polyp's picture, mask and depth at one height, so that nothing measured on them depends on the resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from polypmeter.media.masks import resize

CANONICAL_HEIGHT_PX = 256


@dataclass(frozen=True, eq=False)
class PolypPicture:
    """The field of view's box at the canonical height. `view_share` of the box lies in the field of view."""

    rgb: np.ndarray
    mask: np.ndarray
    inverse_depth: np.ndarray
    view_share: float


def canonical_size(box_width: int, box_height: int) -> tuple[int, int]:
    return max(1, round(box_width * CANONICAL_HEIGHT_PX / box_height)), CANONICAL_HEIGHT_PX


def canonical_mask(mask: np.ndarray) -> np.ndarray:
    """From a mask that spans the box."""
    height, width = mask.shape
    coverage = mask.view(np.uint8) * np.uint8(255)
    while len(coverage) >= 2 * CANONICAL_HEIGHT_PX:  # Halving is many times faster than any other shrinking.
        even = cv2.copyMakeBorder(coverage, 0, len(coverage) % 2, 0, coverage.shape[1] % 2, cv2.BORDER_REPLICATE)
        coverage = resize(even, even.shape[1] // 2, len(even) // 2)
    return resize(coverage, *canonical_size(width, height)) > 127


def boundary_sharpness(rgb: np.ndarray, mask: np.ndarray) -> float:
    """Mean absolute Laplacian in a band along the outline, over the band's brightness."""
    # The blur takes out what differs between resolutions: sensor noise and the resampling filter.
    grey = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1.2)
    band = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) > 0
    # The view's own edge is the sharpest thing in a frame, and says nothing of the polyp.
    lit = rgb[..., 0] | rgb[..., 1] | rgb[..., 2]  # Many times faster than any(2).
    band &= cv2.erode(lit, np.ones((11, 11), np.uint8), borderValue=0) > 0
    if not band.any():
        return 0.0
    return float(np.abs(cv2.Laplacian(grey, cv2.CV_32F))[band].mean() / (grey[band].mean() + 10))
