"""How the picture moved between two frames. Places are in heights of the view, from its top left."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from polypmeter.media.masks import resize, thumbnail

_SIZE_PX = (160, 128)
_SAMPLED = 4
_SAMPLED_XY = np.dstack(np.meshgrid(*(np.arange(0, side, _SAMPLED) for side in _SIZE_PX))).reshape(-1, 2)
_AROUND = 0.15
_FEWEST_SAMPLES = 10


@dataclass(frozen=True)
class Zoom:
    """The logarithm of how much larger the tissue at a polyp looks than when its `track` began, and the variance of
    the errors that have added up in that."""

    track: int
    log: float = 0.0
    variance: float = 0.0

    def then(self, log: float, error: float) -> "Zoom":
        return Zoom(self.track, self.log + log, self.variance + error**2)

    def drift(self, other: "Zoom") -> float:
        """The likely error of their difference."""
        return math.sqrt(abs(self.variance - other.variance)) if self.track == other.track else math.inf


@dataclass(frozen=True)
class Motion:
    """`flow_error` runs from 0, where the flow explains the new frame, to 1 after a cut, a blur or a leap.
    `inverse_depth` is the new frame's on the flow's grid, and NaN where that shows no tissue."""

    flow: np.ndarray
    flow_error: float
    extent_xy: np.ndarray
    inverse_depth: np.ndarray | None = None

    def shift(self, centre_xy: np.ndarray, radius: float) -> np.ndarray:
        """The median movement around a place; for a place outside the view, that at the nearest edge."""
        scale = _SIZE_PX / self.extent_xy
        x, y = (centre_xy * scale).clip(0, np.subtract(_SIZE_PX, 1)).astype(int)
        reach = max(8, round(radius * _SIZE_PX[1]))
        around = self.flow[max(y - reach, 0) : y + reach : 2, max(x - reach, 0) : x + reach : 2]
        return np.median(around, (0, 1)) / scale

    def growth(self, centre_xy: np.ndarray, radius: float) -> tuple[float, float]:
        """The logarithm of how much the tissue round a place has grown, and its likely error. Only tissue at about
        that place's depth counts: a fold in front and the lumen behind grow at other rates."""
        if self.inverse_depth is None:
            return 0.0, 1.0
        scale = _SIZE_PX / self.extent_xy
        places, depths = _SAMPLED_XY / scale, self.inverse_depth[::_SAMPLED, ::_SAMPLED].ravel()
        distances = np.hypot(*(places - centre_xy).T)
        near = np.flatnonzero((distances < radius + _AROUND) & np.isfinite(depths))
        if len(near) < 2 * _FEWEST_SAMPLES:
            return 0.0, 1.0
        own = np.median(depths[near[np.argsort(distances[near])[:_FEWEST_SAMPLES]]])
        near = near[np.argsort(np.abs(depths[near] - own))[: len(near) * 2 // 3]]
        moved = places[near] + self.flow[::_SAMPLED, ::_SAMPLED].reshape(-1, 2)[near] / scale
        matrix, _ = cv2.estimateAffinePartial2D(places[near], moved, method=cv2.LMEDS)
        if matrix is None:
            return 0.0, 1.0
        log = math.log(max(math.hypot(*matrix[:, 0]), 1e-3))
        return log, 0.008 + 0.2 * abs(log) + 0.15 * self.flow_error


class MotionEstimator:
    def __init__(self) -> None:
        self._flow = dense_flow()
        self._grid = np.dstack(np.meshgrid(*map(np.arange, _SIZE_PX))).astype(np.float32)
        self._previous_rgb: np.ndarray | None = None
        self._previous: np.ndarray | None = None

    def step(
        self,
        view_rgb: np.ndarray,
        needed: bool,
        inverse_depth: np.ndarray | None = None,
        instrument: np.ndarray | None = None,
    ) -> Motion | None:
        """The motion since the last call. With nothing to follow, the frame is only remembered. The two maps span
        the view, at any size."""
        previous_rgb, self._previous_rgb = self._previous_rgb, view_rgb
        previous, self._previous = self._previous, None
        if previous_rgb is None or not needed:
            return None
        previous, self._previous = small_grey(previous_rgb) if previous is None else previous, small_grey(view_rgb)
        lit = cv2.erode(((previous > 3) & (self._previous > 3)).astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
        before, after = _detail(previous, lit), _detail(self._previous, lit)
        flow = self._flow.calc(before, after, None)
        moved_back = cv2.remap(after, self._grid + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        agreement = cv2.matchTemplate(before, moved_back, cv2.TM_CCOEFF_NORMED).item() if lit.any() else 0.0
        extent = np.array([view_rgb.shape[1] / view_rgb.shape[0], 1])
        if instrument is not None:
            lit &= cv2.dilate(resize(instrument.view(np.uint8) * 255, *_SIZE_PX), np.ones((11, 11), np.uint8)) == 0
        of_tissue = None if inverse_depth is None else np.where(lit, resize(inverse_depth, *_SIZE_PX), np.nan)
        return Motion(flow, float(np.clip((0.75 - agreement) / 0.35, 0, 1)), extent, of_tissue)


def dense_flow() -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(1)
    return flow


def small_grey(view_rgb: np.ndarray) -> np.ndarray:
    return thumbnail(cv2.extractChannel(view_rgb, 1), *_SIZE_PX)


def _detail(grey: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Local contrast. The light and the view's edge travel with the camera, and would hold the flow at zero."""
    values, weight = grey.astype(np.float32), lit.astype(np.float32)
    light = cv2.GaussianBlur(values * weight, (0, 0), 6) / (cv2.GaussianBlur(weight, (0, 0), 6) + 1e-3)
    return (128 + 127 * weight * np.tanh(5 * (values - light) / (light + 10))).astype(np.uint8)
