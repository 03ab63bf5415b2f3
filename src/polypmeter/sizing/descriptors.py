"""MPSE's geometry descriptors (section 3.1).

They are measured on the view scaled to one height, so neither the video's resolution nor its border moves them.
"""

from typing import NamedTuple

import cv2
import numpy as np

from polypmeter.media.masks import resize

CANONICAL_HEIGHT_PX = 256


class Descriptors(NamedTuple):
    """Lengths are in heights of the view."""

    area: float
    area_ratio: float
    equivalent_diameter: float
    box_aspect: float
    axis_aspect: float
    circularity: float
    boundary_sharpness: float

    def vector(self) -> np.ndarray:
        """As the network takes them: logarithms, less those of a typical polyp."""
        return np.log(np.maximum(self, 1e-5) / _TYPICAL).astype(np.float32)


_TYPICAL = np.array(Descriptors(0.08, 0.07, 0.3, 1.0, 1.4, 0.8, 0.02))


def to_canonical(pixels: np.ndarray) -> np.ndarray:
    """A view-sized array at the canonical height."""
    height, width = pixels.shape[:2]
    return resize(pixels, max(1, round(width * CANONICAL_HEIGHT_PX / height)), CANONICAL_HEIGHT_PX)


def describe(rgb: np.ndarray, mask: np.ndarray, view_share: float) -> Descriptors:
    """Describe a non-empty mask. `rgb` and `mask` are canonical; `view_share` of their box lies in the view."""
    pixels = mask.astype(np.uint8)
    area_px = int(pixels.sum())
    _, _, box_width, box_height = cv2.boundingRect(pixels)
    moments = cv2.moments(pixels, binaryImage=True)
    covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area_px
    minor, major = np.linalg.eigvalsh(covariance) + 1 / 12  # A pixel's own variance keeps a thin line finite.
    return Descriptors(
        area=area_px / CANONICAL_HEIGHT_PX**2,
        area_ratio=area_px / (mask.size * view_share),
        equivalent_diameter=float(2 * np.sqrt(area_px / np.pi)) / CANONICAL_HEIGHT_PX,
        box_aspect=box_width / box_height,
        axis_aspect=float(np.sqrt(major / minor)),
        # From moments, as in the paper: a perimeter would count the pixels' steps. A disc gives 1.
        circularity=float(area_px / (2 * np.pi * (major + minor))),
        boundary_sharpness=boundary_sharpness(rgb, mask),
    )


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
