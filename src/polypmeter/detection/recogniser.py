"""The recogniser: whether a picture is from inside the body, and what a polyp looks like.

It is a model of its own, so that both answers are the same with every segmenter.
"""

from pathlib import Path

import cv2
import numpy as np

from polypmeter.media.masks import from_polygons, network_input, resize
from polypmeter.runtime.model_file import open_model
from polypmeter.runtime.records import RecogniserRecord

PATCH_PX = 14
_CROP_SPANS = 1.4
_SMALLEST_CROP = 0.12  # Of the view's height.


class Recogniser:
    """It is small, so it runs on the CPU whatever the segmenter's device is."""

    def __init__(self, model: str | Path = "recogniser", thread_count: int | None = None) -> None:
        self.model = open_model(model, RecogniserRecord, "cpu", thread_count)
        self.record = self.model.record

    def inside(self, view_rgb: np.ndarray) -> float:
        """The probability that it is from inside the body."""
        return float(self._run("inside", *whole_picture(view_rgb, self.record.input_px))[0])

    def appearance(self, view_rgb: np.ndarray, polygon: np.ndarray) -> np.ndarray:
        """A unit vector that is alike for one polyp. The outline is in pixels of `view_rgb`."""
        return self._run("appearance", *polyp_crop(view_rgb, polygon, self.record.input_px))

    def _run(self, output: str, rgb: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        inputs = {"rgb": network_input(rgb), "coverage": coverage[None]}
        return self.model.session.run([output], inputs)[0][0]


def whole_picture(rgb: np.ndarray, input_px: int) -> tuple[np.ndarray, np.ndarray]:
    """The network's two inputs, for the question of inside or outside."""
    return resize(rgb, input_px, input_px), np.ones((input_px // PATCH_PX,) * 2, np.float32)


def polyp_crop(rgb: np.ndarray, polygon: np.ndarray, input_px: int) -> tuple[np.ndarray, np.ndarray]:
    """A square round the polyp, and the share of each of its patches that the polyp covers."""
    x, y, width, height = cv2.boundingRect(polygon)
    side = round(min(max(_CROP_SPANS * max(width, height), _SMALLEST_CROP * len(rgb), 1), max(rgb.shape[:2])))
    sides_xy = np.minimum(side, rgb.shape[1::-1])
    corner_xy = np.round((x + width / 2, y + height / 2) - sides_xy / 2).clip(0, rgb.shape[1::-1] - sides_xy)
    (left, top), (right, bottom) = corner_xy.astype(int), corner_xy.astype(int) + sides_xy
    mask = from_polygons([polygon - (left, top)], (bottom - top, right - left)).astype(np.float32)
    grid = input_px // PATCH_PX
    return resize(rgb[top:bottom, left:right], input_px, input_px), resize(mask, grid, grid)
