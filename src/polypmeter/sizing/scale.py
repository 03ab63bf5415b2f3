"""What a caller knows of a frame's scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polypmeter.errors import UsageError
from polypmeter.media.view import View
from polypmeter.results import ScaleSource
from polypmeter.sizing import geometry
from polypmeter.sizing.lenses import Lens


@dataclass(frozen=True, eq=False)
class Scale:
    """At most one of a depth map, a distance, and a reference (x1, y1, x2, y2, mm), in a frame of `shape`."""

    shape: tuple[int, ...]
    depth_mm: np.ndarray | None = None
    distance_mm: float | None = None
    reference: Sequence[float] | None = None

    def __post_init__(self) -> None:
        height, width = self.shape[:2]
        if sum(given is not None for given in (self.depth_mm, self.distance_mm, self.reference)) > 1:
            raise UsageError("give one of a depth map, a distance and a reference, not several")
        if self.depth_mm is not None and self.depth_mm.shape != (height, width):
            raise UsageError(f"the depth map's shape is {self.depth_mm.shape}, and the image's {(height, width)}")
        if self.distance_mm is not None and not 0 < self.distance_mm < math.inf:
            raise UsageError(f"the distance must be above 0 mm, not {self.distance_mm}")
        if self.reference is None:
            return
        if len(self.reference) != 5 or not 0 < self.reference[4] < math.inf:
            raise UsageError("a reference is X1,Y1,X2,Y2,MM: its two ends in pixels, and its length above 0 mm")
        x1, y1, x2, y2, _ = self.reference
        if not (all(0 <= x <= width for x in (x1, x2)) and all(0 <= y <= height for y in (y1, y2))):
            raise UsageError(f"the reference's ends must lie in the image, which is {width} x {height}")
        if math.hypot(x2 - x1, y2 - y1) < 1:
            raise UsageError("the reference's ends must be at least a pixel apart")

    def measure(self, mask: np.ndarray, view: View, lens: Lens) -> tuple[ScaleSource, float] | None:
        """The size of a mask that spans the view's box; None if nothing here gives it a scale."""
        if self.distance_mm is not None:
            return "distance", geometry.from_distance(mask, lens, self.distance_mm)
        if self.reference is not None:
            ends_xy = np.reshape(self.reference[:4], (2, 2)) - view.origin_xy
            return "reference", geometry.from_reference(mask, lens, ends_xy, self.reference[4])
        if self.depth_mm is not None:
            depth_mm = np.nan_to_num(view.crop(self.depth_mm).astype(np.float32), posinf=0)
            if size_mm := geometry.from_depth(mask, lens, depth_mm):
                return "depth", size_mm
        return None
