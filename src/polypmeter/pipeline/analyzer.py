"""The stateful core: frames in, one at a time; polyps out."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from polypmeter.errors import UsageError
from polypmeter.media.masks import from_polygons
from polypmeter.media.view import View, ViewFinder
from polypmeter.pipeline.inputs import as_rgb
from polypmeter.results import Analysis, Detection, Polyp, Settings, Snapshot, Source
from polypmeter.runtime.segmenter import Segmenter
from polypmeter.sizing.geometry import caliper
from polypmeter.sizing.lenses import load_lens
from polypmeter.sizing.scale import Scale
from polypmeter.sizing.sizer import Sizer
from polypmeter.sizing.views import GoodViews, PolypView
from polypmeter.tracking.motion import MotionEstimator
from polypmeter.tracking.sightings import Sighting
from polypmeter.tracking.tracker import Track, Tracker

MIN_CONFIDENCE = 0.7
_SETTLED_VIEW_FRAMES = 25


@dataclass
class _Candidate:
    detections: list[Detection] = field(default_factory=list)
    views: GoodViews = field(default_factory=GoodViews)


class Analyzer:
    """Analyses one recording. Call `feed` for each frame and `finish` for the result.

    The endoscope's view is found as frames arrive, unless `view_xyxy` gives its box. Only a few small views of
    each polyp are kept, never the video.
    """

    def __init__(
        self,
        *,
        model: str | Path = "accurate",
        min_confidence: float = MIN_CONFIDENCE,
        lens: str | Path = "generic",
        size_model: str | Path | None = None,
        view_xyxy: tuple[int, int, int, int] | None = None,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise UsageError(f"the least confidence must be from 0 to 1, not {min_confidence}")
        if view_xyxy and not (0 <= view_xyxy[0] < view_xyxy[2] and 0 <= view_xyxy[1] < view_xyxy[3]):
            raise UsageError("a view is X1,Y1,X2,Y2: its top left corner, then its bottom right, in pixels")
        self._segmenter, self._sizer, self._lens = Segmenter(model), Sizer(size_model), load_lens(lens)
        self._settings = Settings(self._segmenter.record.name, self._sizer.record.name, Path(lens).name, min_confidence)
        self._view = View.from_box(view_xyxy) if view_xyxy else None
        self._finder = None if view_xyxy else ViewFinder()
        self._view_due_s = -math.inf
        self._motion, self._tracker = MotionEstimator(), Tracker()
        self._candidates: dict[Track, _Candidate] = {}
        self._polyps: list[Polyp] = []
        self._shape: tuple[int, ...] = (0, 0, 3)
        self._frames = 0
        self._first_s = self._last_s = self._interval_s = 0.0

    def feed(
        self, rgb: np.ndarray, time_s: float, *, depth_mm: np.ndarray | None = None, distance_mm: float | None = None
    ) -> list[Detection]:
        """Take the next (H, W, 3) RGB uint8 frame, and return its outlines, flickers included.

        `depth_mm` and `distance_mm` are as for `measure`. Frames that have one decide the size over those without.
        """
        rgb = as_rgb(rgb)
        scale = Scale(rgb.shape, depth_mm, distance_mm)
        self._advance(rgb.shape, time_s)
        view = self._follow_view(rgb, time_s)
        if view is None:
            return []
        view_rgb = view.cut_out(rgb)
        prediction = self._segmenter.predict(view_rgb)
        regions = self._segmenter.regions(prediction, view)
        sightings = [Sighting.of(view_rgb, region.polygon, region.confidence) for region in regions]
        motion = self._motion.step(view_rgb, needed=bool(self._tracker.live))
        tracks, ended = self._tracker.step(sightings, motion, time_s, self._interval_s)
        self._polyps += self._report(ended)
        for track in ended:
            del self._candidates[track]

        detections, index = [], self._frames - 1
        for region, track in zip(regions, tracks, strict=True):
            detection = Detection(index, time_s, (region.polygon + view.origin_xy,), region.confidence, track.number)
            mask = from_polygons([region.polygon], view.mask.shape)
            seen = PolypView.of(view_rgb, view, mask, prediction.inverse_depth, scale.measure(mask, view, self._lens))
            candidate = self._candidates.setdefault(track, _Candidate())
            candidate.detections.append(detection)
            candidate.views.add(seen, index, time_s, self._interval_s, region.confidence)
            detections.append(detection)
        return detections

    def finish(self) -> Analysis:
        """The polyps of all frames so far, numbered from 1. More frames may follow."""
        polyps = sorted(self._polyps + self._report(self._tracker.live), key=lambda polyp: polyp.id)
        duration_s = self._last_s - self._first_s + self._interval_s
        return Analysis(
            Source(self._shape[1], self._shape[0], self._frames, round(duration_s, 3)),
            tuple(replace(polyp, id=number) for number, polyp in enumerate(polyps, 1)),
            self._settings,
            self._view.polygon if self._view else None,
        )

    def _advance(self, shape: tuple[int, ...], time_s: float) -> None:
        if not math.isfinite(time_s) or (self._frames and time_s <= self._last_s):
            raise UsageError(f"times must rise from frame to frame: {time_s} s follows {self._last_s} s")
        if self._frames and shape != self._shape:
            raise UsageError(f"frames must keep one shape: {shape} follows {self._shape}")
        if self._view and (self._view.box_xyxy[2] > shape[1] or self._view.box_xyxy[3] > shape[0]):
            raise UsageError(f"the view {self._view.box_xyxy} reaches beyond the frame, {shape[1]} x {shape[0]}")
        if self._frames:
            self._interval_s = time_s - self._last_s
        else:
            self._shape, self._first_s = shape, time_s
        self._frames, self._last_s = self._frames + 1, time_s

    def _follow_view(self, rgb: np.ndarray, time_s: float) -> View | None:
        if self._finder and time_s >= self._view_due_s:
            self._finder.add(rgb)
            self._view = self._finder.view()
            if self._view:
                self._view_due_s = time_s + (0.19 if self._finder.lit_frames < _SETTLED_VIEW_FRAMES else 0.99)
        return self._view

    def _report(self, tracks: list[Track]) -> list[Polyp]:
        polyps = []
        for track in tracks:
            confidence = round(track.confidence, 3)
            if confidence < self._settings.min_confidence:
                continue
            candidate = self._candidates[track]
            chosen = candidate.views.chosen()
            size, reason = self._sizer.size([kept.view for kept in chosen])
            best = chosen[0].view
            ends_xy = caliper(best.mask, self._lens) if best.mask.any() else np.zeros((2, 2), np.int32)
            snapshot = Snapshot(chosen[0].index, chosen[0].time_s, best.rgb, best.mask, best.inverse_depth, ends_xy)
            polyps.append(Polyp(track.number, confidence, size, reason, tuple(candidate.detections), snapshot))
        return polyps
