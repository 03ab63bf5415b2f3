"""A clock that stops while the picture is frozen, so that evidence grows with distinct pictures and not with frames."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from polypmeter.detection.outputs import Region
from polypmeter.tracking.motion import dense_flow, small_grey

PICTURE_S = 0.2
"""However long a picture is held, it stands for no more than the time between two outlined frames."""
_AROUND_PX = 16
# On the flow's grid. A codec moves a frozen picture by up to 0.13 px; the calmest real colon moves 0.35 px in 0.2 s.
_MOVED_PX = 0.2
_CHANGED_LEVELS = 4
# A frozen picture may twitch between a few places, as when its two fields are shown in turn.
_REMEMBERED = 12


class Tick(NamedTuple):
    """`counted_s` is what a frame adds to the clock."""

    is_repeat: bool
    counted_s: float


@dataclass
class _Picture:
    grey: np.ndarray
    counted_s: float


class PictureClock:
    """It stops only while something is outlined, and judges by the tissue round that: an inset or the time of day may
    run on beside a frozen picture."""

    def __init__(self) -> None:
        self.stopped_s = 0.0
        self._flow = dense_flow()
        self._latest_first: deque[_Picture] = deque(maxlen=_REMEMBERED)

    def tick(self, view_rgb: np.ndarray, regions: Sequence[Region], interval_s: float) -> Tick:
        if not regions:
            return Tick(False, interval_s)
        grey = small_grey(view_rgb)
        scale, places = np.divide(grey.shape, view_rgb.shape[:2])[::-1], []
        for region in regions:
            x0, y0 = (region.polygon.min(0) * scale - _AROUND_PX).clip(0).astype(int)
            x1, y1 = (region.polygon.max(0) * scale + _AROUND_PX).astype(int)
            places.append(np.s_[y0:y1, x0:x1])
        # Against distinct pictures, and not the last frame, so that a slow drift adds up.
        same = next((known for known in self._latest_first if not self._has_moved(known.grey, grey, places)), None)
        if same is None:
            self._latest_first.appendleft(_Picture(grey, interval_s))
            return Tick(False, interval_s)
        counted_s = float(np.clip(PICTURE_S - same.counted_s, 0, interval_s))
        same.counted_s += counted_s
        self.stopped_s += interval_s - counted_s
        return Tick(True, counted_s)

    def _has_moved(self, before: np.ndarray, after: np.ndarray, places: Sequence[tuple[slice, slice]]) -> bool:
        change = cv2.absdiff(before, after)
        if any(change[place].mean() > _CHANGED_LEVELS for place in places):
            return True
        moved_px = np.linalg.norm(self._flow.calc(before, after, None), axis=2)
        return any(np.median(moved_px[place]) > _MOVED_PX for place in places)
