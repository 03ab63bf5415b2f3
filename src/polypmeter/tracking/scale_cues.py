"""What is known of a frame's scale. It is kept as it was given, so that another lens needs no second pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from polypmeter.detection.sheaths import Sheath
from polypmeter.errors import UsageError

Box = tuple[int, int, int, int]
Contact = Literal["resting", "given"]
Reference = tuple[float, float, float, float, float]
"""x1, y1, x2, y2 in pixels of the frame, and the length between those ends in mm."""

LEAST_KNOWN_SHARE = 0.3
_PATCH_PX = 176
_PATCH_MARGIN = 0.1
_FARTHEST_MM = float(np.finfo(np.float16).max)


@dataclass(frozen=True, eq=False)
class DepthPatch:
    """Part of a depth map: a value for each block of `step` by `step` pixels, from `origin_xy` of the frame on."""

    depth_mm: np.ndarray
    origin_xy: tuple[int, int] = (0, 0)
    step: int = 1

    def on(self, box_xyxy: Box, step: int = 1) -> np.ndarray:
        """Its values in a box of the frame, at the middle of each block. They are 0 where it has none."""
        x0, y0, x1, y1 = box_xyxy
        columns = (np.arange(x0, x1, step) + step // 2 - self.origin_xy[0]) // self.step
        rows = (np.arange(y0, y1, step) + step // 2 - self.origin_xy[1]) // self.step
        height, width = self.depth_mm.shape
        inside = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
        values = self.depth_mm[np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))]
        return np.nan_to_num(values.astype(np.float32), posinf=0).clip(0, _FARTHEST_MM) * inside

    def around(self, polygons: Sequence[np.ndarray]) -> "DepthPatch | None":
        """As much as one polyp needs, or None if depth is unknown on most of it."""
        x, y, width, height = cv2.boundingRect(np.concatenate(polygons))
        margin = math.ceil(_PATCH_MARGIN * max(width, height))
        step = math.ceil((max(width, height) + 2 * margin) / _PATCH_PX)
        x0, y0 = x - margin, y - margin
        depth_mm = self.on((x0, y0, x + width + margin, y + height + margin), step)
        polyp = np.zeros(depth_mm.shape, np.uint8)
        cv2.fillPoly(polyp, [((polygon - (x0, y0)) // step).astype(np.int32) for polygon in polygons], 1)
        if np.mean(depth_mm[polyp > 0] > 0) < LEAST_KNOWN_SHARE:
            return None
        return DepthPatch(depth_mm.astype(np.float16), (x0, y0), step)


@dataclass(frozen=True, eq=False)
class ScaleCues:
    """`distance_mm` runs from the lens to the polyp's surface. The `sheath` is in pixels of the frame. It is in
    `contact` if its tip rests at the polyp, or if a user said that it touches."""

    depth: DepthPatch | None = None
    distance_mm: float | None = None
    reference: Reference | None = None
    sheath: Sheath | None = None
    contact: Contact | None = None

    @classmethod
    def given(
        cls,
        shape: Sequence[int],
        depth_mm: np.ndarray | None = None,
        distance_mm: float | None = None,
        reference: Sequence[float] | None = None,
    ) -> "ScaleCues":
        """What a caller gave for a frame of this shape, checked: at most one of the three."""
        height, width = shape[:2]
        if sum(given is not None for given in (depth_mm, distance_mm, reference)) > 1:
            raise UsageError("give one of a depth map, a distance and a reference, not several")
        if depth_mm is not None and depth_mm.shape != (height, width):
            raise UsageError(f"the depth map's shape is {depth_mm.shape}, and the image's {(height, width)}")
        if distance_mm is not None and not 0 < distance_mm < math.inf:
            raise UsageError(f"the distance must be above 0 mm, not {distance_mm}")
        return cls(
            None if depth_mm is None else DepthPatch(depth_mm),
            distance_mm,
            None if reference is None else _checked_reference(reference, width, height),
        )

    @property
    def give_scale(self) -> bool:
        return self.contact == "given" or any(cue is not None for cue in (self.depth, self.distance_mm, self.reference))

    def around(self, polygons: Sequence[np.ndarray]) -> "ScaleCues":
        return replace(self, depth=self.depth.around(polygons)) if self.depth else self


NO_CUES = ScaleCues()


def _checked_reference(reference: Sequence[float], width: int, height: int) -> Reference:
    if len(reference) != 5 or not 0 < reference[4] < math.inf:
        raise UsageError("a reference is X1,Y1,X2,Y2,MM: its two ends in pixels, and its length above 0 mm")
    x1, y1, x2, y2, length_mm = map(float, reference)
    if not (all(0 <= x <= width for x in (x1, x2)) and all(0 <= y <= height for y in (y1, y2))):
        raise UsageError(f"the reference's ends must lie in the image, which is {width} x {height}")
    if math.hypot(x2 - x1, y2 - y1) < 1:
        raise UsageError("the reference's ends must be at least a pixel apart")
    return x1, y1, x2, y2, length_mm
