"""Outlines, caliper lines and depth maps as pictures."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from polypmeter.media.masks import resize, resize_mask, to_polygons
from polypmeter.media.stills import as_jpeg
from polypmeter.results import Snapshot

_OUTLINE = (60, 255, 170)
_RULER = (255, 220, 60)
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_ENLARGED = 2


def data_url(rgb: np.ndarray) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(rgb)).decode()}"


def draw_outline(rgb: np.ndarray, polygons: Sequence[np.ndarray], label: str = "") -> None:
    """In place."""
    height, width = rgb.shape[:2]
    thickness = max(1, round(height / 280))
    cv2.polylines(rgb, [polygon.astype(np.int32) for polygon in polygons], True, _OUTLINE, thickness, cv2.LINE_AA)
    if not label:
        return
    font = cv2.FONT_HERSHEY_SIMPLEX, max(0.4, height / 800)
    (text_width, text_height), below = cv2.getTextSize(label, *font, thickness)
    left, top = np.concatenate(polygons).min(0).astype(int).tolist()
    x, y = max(0, min(left, width - text_width)), max(text_height + below, top - 2 * below)
    cv2.rectangle(rgb, (x, y - text_height - below // 2), (x + text_width, y + below), _BLACK, -1)
    cv2.putText(rgb, label, (x, y), *font, _OUTLINE, thickness, cv2.LINE_AA)


def draw_caption(rgb: np.ndarray, text: str) -> None:
    """In place, at the bottom left."""
    height, width = rgb.shape[:2]
    font, thickness = (cv2.FONT_HERSHEY_SIMPLEX, min(max(0.4, height / 1000), width / 500)), max(1, height // 500)
    (text_width, text_height), below = cv2.getTextSize(text, *font, thickness)
    cv2.rectangle(rgb, (0, height - text_height - 2 * below), (text_width + 2 * below, height), _BLACK, -1)
    cv2.putText(rgb, text, (below, height - below), *font, _WHITE, thickness, cv2.LINE_AA)


def draw_caliper(rgb: np.ndarray, ends_xy: np.ndarray) -> None:
    """In place."""
    ends = [tuple(end) for end in ends_xy.tolist()]
    for colour, thickness in ((_BLACK, 4), (_WHITE, 2)):
        cv2.line(rgb, *ends, colour, thickness, cv2.LINE_AA)
        for end in ends:
            cv2.circle(rgb, end, 2 + thickness, colour, -1, cv2.LINE_AA)


def draw_ruler(rgb: np.ndarray, left_xy: np.ndarray, right_xy: np.ndarray, width_mm: float) -> None:
    """In place: a sheath's two sides, and a line across its tip, with its width."""
    height, width = rgb.shape[:2]
    tips = (left_xy[-1], right_xy[np.linalg.norm(right_xy - left_xy[-1], axis=1).argmin()])
    lines = [np.rint(points).astype(np.int32) for points in (left_xy, right_xy, np.array(tips))]
    label, font = f"{width_mm:g} mm", (cv2.FONT_HERSHEY_SIMPLEX, max(0.4, height / 800))
    (text_width, text_height), below = cv2.getTextSize(label, *font, 1)
    x, y = np.rint(np.max(tips, axis=0)).astype(int).tolist()
    x, y = max(0, min(x + 16, width - text_width)), max(text_height, min(y + text_height, height - below))
    for colour, thickness in ((_BLACK, 4), (_RULER, 2)):
        cv2.polylines(rgb, lines, False, colour, thickness, cv2.LINE_AA)
    cv2.rectangle(rgb, (x - 2, y - text_height - 2), (x + text_width + 2, y + below), _BLACK, -1)
    cv2.putText(rgb, label, (x, y), *font, _RULER, 1, cv2.LINE_AA)


def colour_depth(inverse_depth: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Near is bright. The result has the size of `rgb`, and is black where that is."""
    levels = (resize(inverse_depth.astype(np.float32), *rgb.shape[1::-1]).clip(0, 1) * 255).astype(np.uint8)
    return cv2.applyColorMap(levels, cv2.COLORMAP_MAGMA)[..., ::-1] * (rgb.max(2, keepdims=True) > 0)


def snapshot_pictures(best: Snapshot) -> tuple[np.ndarray, ...]:
    """The best frame with outline and caliper line, and its depth map with the outline. None, if none is stored."""
    rgb, mask, inverse_depth = best.unpack()
    if not rgb.size:
        return ()
    size = [side * _ENLARGED for side in rgb.shape[1::-1]]
    picture = resize(rgb, *size)
    depth = np.ascontiguousarray(colour_depth(inverse_depth, picture))
    polygons = to_polygons(resize_mask(mask, *size))
    for canvas in (picture, depth):
        draw_outline(canvas, polygons)
    draw_caliper(picture, best.caliper_xy * _ENLARGED)
    return picture, depth
