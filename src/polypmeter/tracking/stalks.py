"""A stalked polyp's head. Size is defined without the stalk, but outlines often include it.

Cutting a lobed polyp in two would halve its size, so a stalk must be plain to see: beyond a neck, behind a round head,
and either thin or blanched by an injection.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import maximum

from polypmeter.media.masks import resize

_WORKING_PX = 96
_SLICES = 32
_LEAST_ELONGATION = 1.3
# In widths of the head.
_HEAD_LENGTHS = (0.7, 1.5)
_SHORTEST_STALK = 0.5
_SHORTEST_THICK = 1.55  # With the head.
_THIN, _THIN_DENT = 0.55, 0.07
_THICK, _THICK_DENTS = 1.15, 0.05
_CROOKED = 0.4
# Logarithms of red over green.
_REDDER, _BLANCHED = 0.08, 0.3
_GLARE = 245


class Neck(NamedTuple):
    """A line across it. A pixel belongs to the head if its product with `way_xy` is below `place`."""

    plainness: float
    place: float
    way_xy: np.ndarray

    def head(self, mask: np.ndarray) -> np.ndarray:
        rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
        return mask & (columns * self.way_xy[0] < self.place - rows * self.way_xy[1])


def find_neck(mask: np.ndarray, view_rgb: Callable[[], np.ndarray]) -> Neck | None:
    """None if no stalk shows. The picture spans what the mask does, and is asked for only if it is needed."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    step = max(1, max(width, height) // _WORKING_PX)
    points = np.argwhere(mask[y : y + height : step, x : x + width : step])[:, ::-1] * step + (x, y)
    if len(points) < 8 * _SLICES:
        return None
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    if spreads[1] < _LEAST_ELONGATION**2 * spreads[0]:
        return None
    colours = resize(view_rgb(), -(-mask.shape[1] // step), -(-len(mask) // step))[*(points // step).T[::-1]]
    ways = axes[:, 1], -axes[:, 1]
    necks = [Neck(*neck, way) for way in ways if (neck := _neck(points @ way, points @ axes[:, 0], colours))]
    return max(necks, key=lambda neck: neck.plainness, default=None)


def _neck(along: np.ndarray, across: np.ndarray, colours: np.ndarray) -> tuple[float, float] | None:
    """With the head where `along` is least: how plain the neck is, and where it lies."""
    edges = np.histogram_bin_edges(along, _SLICES)
    slices, thickness = np.digitize(along, edges[1:-1]), edges[1] - edges[0]
    if len(np.unique(slices)) < _SLICES:
        return None
    sides = np.array([maximum(sign * across, slices, range(_SLICES)) for sign in (1, -1)])
    widths, dents = sides.sum(0), np.array([_bridged(side) - side for side in sides])
    middles = (sides[0] - sides[1])[2:-2] / 2
    if np.ptp(middles) > _CROOKED * widths.max():  # Such as a flat polyp along a fold.
        return None
    necks = []
    for at in range(4, _SLICES - 4):
        head = widths[:at].max()
        lengths = at * thickness / head, (_SLICES - at) * thickness / head
        if not _HEAD_LENGTHS[0] <= lengths[0] <= _HEAD_LENGTHS[1] or lengths[1] < _SHORTEST_STALK:
            continue
        stalk, dent = np.percentile(widths[at:], 75) / head, dents[:, at] / head
        is_thin = max(stalk, widths[at] / head) <= _THIN and dent.min() >= _THIN_DENT
        is_thick = stalk <= _THICK and dent.sum() >= _THICK_DENTS and sum(lengths) >= _SHORTEST_THICK
        if not (is_thin or is_thick):
            continue
        redder, is_blanched = _colours_apart(colours[slices < at], colours[slices >= at])
        if is_thin or (is_blanched and redder >= _REDDER):
            necks.append((dent.sum() + redder, float(edges[at])))
    return max(necks, default=None)


def _bridged(side: np.ndarray) -> np.ndarray:
    """As a band stretched over it would run."""
    first, last = np.triu_indices(len(side), 1)
    shares = (np.arange(len(side))[:, None] - first) / (last - first)
    return np.where((shares >= 0) & (shares <= 1), side[first] + shares * (side[last] - side[first]), -np.inf).max(1)


def _colours_apart(head_rgb: np.ndarray, stalk_rgb: np.ndarray) -> tuple[float, bool]:
    """How much redder the head is, and whether the stalk is as grey as an injected one. Glare pales any tissue."""
    (head_red, head_green, _), (red, green, _) = (np.median(rgb, axis=0) + 10 for rgb in (head_rgb, stalk_rgb))
    is_blanched = np.log(red / green) <= _BLANCHED and red <= min(1.1 * head_red, _GLARE)
    return float(np.log(head_red / head_green * green / red)), bool(is_blanched)
