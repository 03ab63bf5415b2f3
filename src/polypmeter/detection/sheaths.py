"""A sheath's mask to its two sides and its tip, which are all that a ruler needs. No lens is involved yet."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from polypmeter.detection.field_of_view import FieldOfView

_EDGE_SHARE = 0.015
_SIDE_POINTS = 16
_FEWEST_PIXELS = 5
_ELONGATED = 1.8
_LEAST_ALONG = np.cos(np.radians(42))


@dataclass(frozen=True, eq=False)
class Sheath:
    """Points (N, 2) on each side, from the base to the tip, and the end of the tip. They are not whole pixels."""

    left_xy: np.ndarray
    right_xy: np.ndarray
    tip_xy: np.ndarray

    @property
    def points_xy(self) -> np.ndarray:
        return np.vstack([self.left_xy, self.right_xy, self.tip_xy])

    @property
    def tip_width_px(self) -> float:
        """Between the sides' straight lines, where the longer of them ends."""
        (left, left_way), (right, right_way) = _line(self.left_xy), _line(self.right_xy)
        return min(_off(self.left_xy[-1], right, right_way), _off(self.right_xy[-1], left, left_way))

    def moved(self, factor: float, origin_xy: np.ndarray) -> "Sheath":
        """From a shrunken view to the frame."""
        return Sheath(*((xy + 0.5) * factor - 0.5 + origin_xy for xy in (self.left_xy, self.right_xy, self.tip_xy)))


def sheath_of(mask: np.ndarray, view: FieldOfView) -> Sheath | None:
    """Of the largest part of a mask of the view's box. None if two sides cannot be told."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    pixels = max(contours, key=cv2.contourArea, default=np.zeros((0, 1, 2), int))[:, 0]
    if len(pixels) < 4 * _FEWEST_PIXELS or not cv2.contourArea(pixels):
        return None
    from_edge_px = view.edge_distance_px[pixels[:, 1], pixels[:, 0]]
    is_free = from_edge_px > 1 + _EDGE_SHARE * view.height
    points, tangents = _true_edge(pixels)
    origin, ahead = _first_axis(pixels, from_edge_px)
    for _ in range(3):
        along, across = (points - origin) @ ahead, _cross(points - origin, ahead)
        is_side = is_free & (np.abs(tangents @ ahead) > _LEAST_ALONG)
        sides = [np.flatnonzero(is_side & (sign * across > 0)) for sign in (1, -1)]
        if min(map(len, sides)) < _FEWEST_PIXELS:
            return None
        (left, left_way), (right, right_way) = (_line(points[side]) for side in sides)
        origin, ahead = (
            (left + right) / 2,
            left_way * np.sign(left_way @ ahead) + right_way * np.sign(right_way @ ahead),
        )
        ahead /= np.linalg.norm(ahead)
        origin += ahead[::-1] * (1, -1) * (_off(origin, left, left_way) - _off(origin, right, right_way)) / 2
    left_xy, right_xy = (_thinned(points[side[np.argsort(along[side])]]) for side in sides)
    return Sheath(left_xy, right_xy, origin + ahead * np.sort((points - origin) @ ahead)[-3:].mean())


def _true_edge(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points and unit tangents. The edge lies beyond the centres of the outermost pixels."""
    span = max(3, len(pixels) // 40) | 1
    smooth = uniform_filter1d(pixels.astype(float), span, axis=0, mode="wrap")
    tangents = np.roll(smooth, -1, 0) - np.roll(smooth, 1, 0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9
    outwards = tangents[:, ::-1] * (1, -1) * np.sign(cv2.contourArea(pixels, oriented=True))
    return pixels + outwards * np.abs(outwards).max(1, keepdims=True) / 2, tangents


def _first_axis(pixels: np.ndarray, from_edge_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its middle, and the way from its base to its tip. The base is the end at the view's edge."""
    moments = cv2.moments(pixels)
    middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    inwards = middle - pixels[from_edge_px <= from_edge_px.min() + 3].mean(0) + 1e-6
    spreads, axes = np.linalg.eigh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    if spreads[1] > _ELONGATED**2 * spreads[0]:
        return middle, axes[:, 1] * np.copysign(1, axes[:, 1] @ inwards)
    return middle, inwards / np.linalg.norm(inwards)


def _line(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A point on it, and its direction."""
    way_x, way_y, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0, 0.01, 0.01).ravel().tolist()
    return np.array([x, y]), np.array([way_x, way_y])


def _off(point: np.ndarray, on_line: np.ndarray, way: np.ndarray) -> float:
    return float(abs(_cross(point - on_line, way)))


def _cross(vectors: np.ndarray, way: np.ndarray) -> np.ndarray:
    return vectors[..., 0] * way[1] - vectors[..., 1] * way[0]


def _thinned(points: np.ndarray) -> np.ndarray:
    return np.array([part.mean(0) for part in np.array_split(points, min(_SIDE_POINTS, len(points) // 2))])
