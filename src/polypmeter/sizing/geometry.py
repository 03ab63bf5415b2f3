"""Outlines as rays through a lens, which the scale sources share. Masks span the view's box."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from polypmeter.sizing.lenses.lens import Lens

_OUTLINE_POINTS = 240


def outline(mask: np.ndarray) -> np.ndarray:
    """Points (N, 2) along the outer edge of a non-empty mask."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(contours)[:, 0]
    return points[:: -(-len(points) // _OUTLINE_POINTS)]


def caliper(mask: np.ndarray, lens: Lens) -> np.ndarray:
    """The two points (2, 2) of the outline that lie at the widest angle from each other."""
    points = outline(mask)
    rays = rays_at(points, mask, lens)
    return points[list(np.unravel_index(cdist(rays, rays).argmax(), (len(rays), len(rays))))]


def range_mm(points_xy: np.ndarray, depth_mm: np.ndarray, lens: Lens) -> np.ndarray:
    """Distance along the ray at whole pixels (N, 2)."""
    return depth_mm[points_xy[:, 1], points_xy[:, 0]] / rays_at(points_xy, depth_mm, lens)[:, 2]


def centroid(mask: np.ndarray) -> np.ndarray:
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def is_on(mask: np.ndarray, point_xy: np.ndarray) -> bool:
    x, y = np.rint(point_xy).astype(int).clip(0, (mask.shape[1] - 1, mask.shape[0] - 1))
    return bool(mask[y, x])


def flat_span(mask: np.ndarray, lens: Lens) -> float:
    """The size of a flat outline that faces the lens, at distance 1."""
    rays, ahead = edge_rays(outline(mask), mask, lens), rays_at(centroid(mask), mask, lens)
    return diameter(rays / (rays @ ahead).clip(0.3)[:, None])


def roundness(mask: np.ndarray) -> float:
    """Breadth over length."""
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    least, most = np.linalg.eigvalsh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    return float(np.sqrt(max(least, 0) / max(most, 1e-9)))


def set_back(span: float, share: float) -> float:
    """The size of what spans so much at distance 1, but lies farther off by this share of that size."""
    return span / max(1 - share * span, 0.6)


def rays_at(points_xy: np.ndarray, view: np.ndarray, lens: Lens) -> np.ndarray:
    return lens.rays(points_xy, view.shape[1], view.shape[0])


def edge_rays(points: np.ndarray, mask: np.ndarray, lens: Lens) -> np.ndarray:
    """The true edge lies beyond the centres of the outermost pixels, by a third of a pixel on average."""
    outwards = points - centroid(mask)
    return rays_at(points + outwards / (3 * np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-9), mask, lens)


def diameter(points: np.ndarray) -> float:
    return float(cdist(points, points).max())
