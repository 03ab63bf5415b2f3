"""A view that a recorder moves or shrinks part-way, as when an inset opens."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.tissue import tissue_mask
from polypmeter.detection.view_shape import hull, largest_region, outline_of, sharp_share, without_insets
from polypmeter.media.masks import resize_mask, thumbnail
from polypmeter.results import ViewMove

_WORKING_PX = 160
_SAME_PLACE = 0.05  # Of the view's height.
_SAME_ASPECT = 0.04
_SAME_SHAPE_IOU = 0.95
_SHARP_SHARE = 0.7
_SMALLEST_SCALE = 0.35


@dataclass(frozen=True)
class ViewHistory:
    """Each of the `views` holds from its time in `starts_s`. Within `unsure_s`, nothing says which one did."""

    views: tuple[FieldOfView, ...]
    starts_s: tuple[float, ...] = (0.0,)
    unsure_s: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of(cls, polygon: np.ndarray, moves: Sequence[ViewMove]) -> "ViewHistory":
        """From a result's `view_polygon` and `view_moves`."""
        if not moves:
            return cls((FieldOfView.from_polygon(polygon),))
        views = tuple(FieldOfView.from_polygon(np.array(move.polygon, np.int32)) for move in moves)
        return cls(views, tuple(move.time_s for move in moves))

    @property
    def moves(self) -> tuple[ViewMove, ...]:
        return tuple(
            ViewMove(round(time_s, 3), tuple((x, y) for x, y in view.polygon.tolist()))
            for time_s, view in zip(self.starts_s, self.views, strict=True)
            if self.has_moved
        )

    @property
    def has_moved(self) -> bool:
        return len(self.views) > 1

    def at(self, time_s: float) -> FieldOfView:
        """Stored times are rounded to a millisecond."""
        return self.views[max(bisect_right(self.starts_s, time_s + 1e-3) - 1, 0)]

    @cached_property
    def enclosing(self) -> FieldOfView:
        if not self.has_moved:
            return self.views[0]
        return FieldOfView.from_polygon(cv2.convexHull(np.concatenate([view.polygon for view in self.views]))[:, 0])

    @cached_property
    def enclosed(self) -> "ViewHistory":
        """Each view in the box of all, so that pictures of any moment have one size."""
        whole = self.enclosing
        shape = whole.box_xyxy[3], whole.box_xyxy[2]
        views = (FieldOfView(whole.box_xyxy, whole.crop(view.paste(view.mask, shape)).copy()) for view in self.views)
        return ViewHistory(tuple(views), self.starts_s)


@dataclass(frozen=True, eq=False)
class LitRegion:
    """Where one frame shows tissue: a `region` of the small picture `rgb`, which is `scale` times the frame."""

    region: np.ndarray
    rgb: np.ndarray
    scale: float

    @classmethod
    def of(cls, rgb: np.ndarray) -> "LitRegion | None":
        scale = min(1.0, _WORKING_PX / min(rgb.shape[:2]))
        small = thumbnail(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
        region = largest_region(tissue_mask(small))
        return None if region is None else cls(region, small, scale)

    def without_insets(self) -> "LitRegion":
        return LitRegion(without_insets(self.region, self.rgb), self.rgb, self.scale)

    def fills(self, view: FieldOfView) -> bool:
        x, y, width, height = cv2.boundingRect(self.region)
        box_xyxy = np.array([x, y, x + width, y + height]) / self.scale
        return bool(np.abs(box_xyxy - view.box_xyxy).max() <= _SAME_PLACE * view.height)

    def is_shaped_like(self, view: FieldOfView) -> bool:
        """At any place and size. Tissue that is lit amid the dark has neither that shape nor so sharp an edge."""
        x, y, width, height = cv2.boundingRect(self.region)
        aspect = (width / height) / (view.width / view.height)
        if abs(aspect - 1) > _SAME_ASPECT or height < _SMALLEST_SCALE * self.scale * view.height:
            return False
        whole = hull(self.region)
        own, known = whole[y : y + height, x : x + width], hull(resize_mask(view.mask, width, height))
        is_alike = np.count_nonzero(own & known) >= _SAME_SHAPE_IOU * np.count_nonzero(own | known)
        return bool(is_alike and sharp_share(outline_of(whole), self.rgb) >= _SHARP_SHARE)
