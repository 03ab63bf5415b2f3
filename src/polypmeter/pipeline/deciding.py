"""Observations, options and a review to polyps with their sizes. It takes moments, and needs no video."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from polypmeter.linking.edits import Edit
from polypmeter.linking.grouping import resembling
from polypmeter.linking.linking import LinkedPolyp, link
from polypmeter.pipeline.observations import Observations
from polypmeter.pipeline.options import Options
from polypmeter.results import Analysis, Polyp, Settings, Size, Snapshot, SnapshotPictures
from polypmeter.sizing.geometry import caliper
from polypmeter.sizing.lenses.files import LensModel, load_lens
from polypmeter.sizing.sizer import Sizer
from polypmeter.sizing.source import placed_lens
from polypmeter.tracking.contact import UNHANDLED
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.pictures import canonical_mask
from polypmeter.tracking.scale_cues import NO_CUES
from polypmeter.tracking.selection import deciding
from polypmeter.tracking.tracklets import Tracklet


def decide(observations: Observations, options: Options, review: Sequence[Edit] = ()) -> Analysis:
    return Decider(options).decide(observations, review)


class Decider:
    """`decide`, with its size model, calibration and lens opened at once, so that a wrong one is told early."""

    def __init__(self, options: Options, by_instruments: bool = True) -> None:
        self._options, self.min_confidence, self._by_instruments = options, options.min_confidence, by_instruments
        self._sizer, self._lens = (
            Sizer(options.size_model, options.calibration, options.device),
            load_lens(options.lens),
        )

    def decide(self, observations: Observations, review: Sequence[Edit] = ()) -> Analysis:
        """Polyps are numbered from 1, in order of appearance."""
        linked = link(observations.tracklets, self.min_confidence, review, self.size_of)
        polyps = numbered([self._polyp(one, observations) for one in linked])
        settings = self._settings(observations)
        view, problem = observations.view_polygon, observations.problem
        return Analysis(
            observations.source, polyps, settings, view, problem, observations.outside_s, observations.blanking
        )

    def size_of(self, tracklet: Tracklet) -> Size | None:
        """As if it were a polyp of its own. It serves to compare tracklets, so no instrument gives it."""
        keyframes = deciding(tracklet.keyframes, tracklet.outlines)
        return self._sizer.size(keyframes, self._lens)[0] if keyframes else None

    def _polyp(self, linked: LinkedPolyp, observations: Observations) -> Polyp:
        handling = replace(linked.handling, width_mm=linked.handling.width_mm or self._options.instrument_mm)
        size, reason = self._sizer.size(linked.keyframes, self._lens, handling if self._by_instruments else UNHANDLED)
        size = self._sizer.for_segmenter(size, observations.observed_with.model, observations.observed_with.model_id)
        frames = tuple(map(observations.as_stored, linked.frames))
        best = _snapshot(linked.keyframes[0], self._lens, observations.withholds_pictures)
        return Polyp(0, linked.confidence, size, reason, frames, best, appearance=linked.appearance)

    def _settings(self, observations: Observations) -> Settings:
        options, observed_with = self._options, observations.observed_with
        return Settings(
            model=observed_with.model,
            size_model=self._sizer.record.name,
            size_model_id=self._sizer.record.weights_id,
            lens=Path(options.lens).name,
            calibration=Path(options.calibration).name if options.calibration else None,
            min_confidence=options.min_confidence,
            model_id=observed_with.model_id,
            device=observed_with.device,
            every_frame=observed_with.every_frame,
            start_s=options.start_s,
            end_s=options.end_s,
            all_inside=options.all_inside,
            instrument_mm=options.instrument_mm,
        )


def numbered(polyps: Sequence[Polyp]) -> tuple[Polyp, ...]:
    in_order = sorted(polyps, key=lambda polyp: (polyp.frames[0].index, polyp.frames[0].track))
    in_order = [replace(polyp, id=number) for number, polyp in enumerate(in_order, 1)]
    return tuple(replace(polyp, resembles=resembling(polyp, in_order)) for polyp in in_order)


def _snapshot(keyframe: Keyframe, lens: LensModel, is_withheld: bool) -> Snapshot:
    mask = canonical_mask(keyframe.mask())
    head = canonical_mask(keyframe.head())
    ends_xy = caliper(head, placed_lens(keyframe, lens)) if head.any() else np.zeros((2, 2), np.int32)
    unpack = partial(_black_pictures, mask) if is_withheld else partial(_pictures, replace(keyframe, cues=NO_CUES))
    return Snapshot(keyframe.index, keyframe.detection.time_s, ends_xy, unpack)


def _black_pictures(mask: np.ndarray) -> SnapshotPictures:
    return SnapshotPictures(np.zeros((*mask.shape, 3), np.uint8), mask, np.zeros(mask.shape, np.float16))


def _pictures(keyframe: Keyframe) -> SnapshotPictures:
    picture = keyframe.picture()
    return SnapshotPictures(picture.rgb, canonical_mask(keyframe.mask()), picture.inverse_depth)
