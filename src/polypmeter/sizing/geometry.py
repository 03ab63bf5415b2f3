"""A polyp's size from its outline, a lens, and something that gives the scale. Masks span the view's box."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from polypmeter.sizing.lenses import Lens

_OUTLINE_POINTS = 240
# A polyp's outline lies behind its summit by about this share of its size: none if flat, a half for a ball.
_DOME = 0.2


def outline(mask: np.ndarray) -> np.ndarray:
    """Points (N, 2) along the outer edge of a non-empty mask."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(contours)[:, 0]
    return points[:: -(-len(points) // _OUTLINE_POINTS)]


def caliper(mask: np.ndarray, lens: Lens) -> np.ndarray:
    """The two points (2, 2) of the outline that lie at the widest angle from each other."""
    points = outline(mask)
    rays = _rays(points, mask, lens)
    return points[list(np.unravel_index(cdist(rays, rays).argmax(), (len(rays), len(rays))))]


def from_distance(mask: np.ndarray, lens: Lens, distance_mm: float) -> float:
    """`distance_mm` runs from the lens to the surface at the mask's centroid."""
    rays = _edge_rays(outline(mask), mask, lens)
    ahead = _rays(_centroid(mask), mask, lens)
    span = _diameter(rays / (rays @ ahead).clip(0.3)[:, None])
    return distance_mm * span / max(1 - _DOME * span, 0.6)


def from_reference(mask: np.ndarray, lens: Lens, ends_xy: np.ndarray, length_mm: float) -> float:
    """The reference is taken to lie as far from the lens as the polyp's outline, and square to the line of sight."""
    return length_mm * _diameter(_edge_rays(outline(mask), mask, lens)) / _diameter(_rays(ends_xy, mask, lens))


def from_depth(mask: np.ndarray, lens: Lens, depth_mm: np.ndarray) -> float | None:
    """`depth_mm` is z along the optical axis, 0 where unknown. None if it is unknown on most of the polyp."""
    known = mask & (depth_mm > 0)
    if known.sum() < 0.5 * mask.sum():
        return None
    points = outline(mask)
    rays = _edge_rays(points, mask, lens)
    inwards = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    core = known & (inwards >= 0.25 * inwards[known].max())
    edge_mm, core_mm = (_nearest_range(points, where, depth_mm, lens) for where in (known, core))
    # Where the outline has slipped off the polyp onto the wall behind, the depth just inside it stands in.
    rough_mm = _diameter(rays) * np.median(core_mm)
    slipped = np.abs(edge_mm - core_mm) > 0.35 * rough_mm
    return _diameter(rays * np.where(slipped, core_mm + 0.15 * rough_mm, edge_mm)[:, None])


def range_mm(points_xy: np.ndarray, depth_mm: np.ndarray, lens: Lens) -> np.ndarray:
    """Distance along the ray at whole pixels (N, 2)."""
    return depth_mm[points_xy[:, 1], points_xy[:, 0]] / _rays(points_xy, depth_mm, lens)[:, 2]


def _nearest_range(points: np.ndarray, where: np.ndarray, depth_mm: np.ndarray, lens: Lens) -> np.ndarray:
    candidates = outline(where)
    return range_mm(candidates[cdist(points, candidates).argmin(1)], depth_mm, lens)


def _centroid(mask: np.ndarray) -> np.ndarray:
    return np.argwhere(mask).mean(0)[::-1]


def _rays(points_xy: np.ndarray, view: np.ndarray, lens: Lens) -> np.ndarray:
    return lens.rays(points_xy, view.shape[1], view.shape[0])


def _edge_rays(points: np.ndarray, mask: np.ndarray, lens: Lens) -> np.ndarray:
    """The true edge lies beyond the centres of the outermost pixels, by a third of a pixel on average."""
    outwards = points - _centroid(mask)
    return _rays(points + outwards / (3 * np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-9), mask, lens)


def _diameter(points: np.ndarray) -> float:
    return float(cdist(points, points).max())
