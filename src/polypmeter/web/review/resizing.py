"""A reviewed polyp's size: its decision becomes an edit, and `decide` does the rest."""

import math
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from polypmeter.errors import PolypmeterError
from polypmeter.linking.edits import Edit, TrackletPart
from polypmeter.pipeline.deciding import decide
from polypmeter.pipeline.observations import Observations, ObservedWith
from polypmeter.pipeline.options import Options
from polypmeter.results import Detection, Polyp
from polypmeter.store.result import StoredResult
from polypmeter.store.review_log import Decision, Part, Sizing
from polypmeter.store.reviewed_outlines import frames_of, without_holes
from polypmeter.store.schema import StoredSize
from polypmeter.tracking.keyframes import Keyframe, is_cut
from polypmeter.tracking.scale_cues import Reference
from polypmeter.tracking.tracklets import TrackedOutline, Tracklet
from polypmeter.web.review.footage import Footage, NeedsRecording

_FEWEST_KEYFRAMES = 3
_MOST_FRAMES_READ = 24


class Resizer:
    """Sizes from the stored observations. `footage` is asked for only where those lack a frame: for a drawn outline,
    a given scale, a short piece of a split, a proposal, or a track of an earlier analysis."""

    def __init__(
        self, observations: Observations | None, stored: StoredResult, options: Options, footage: Callable[[], Footage]
    ) -> None:
        self._stored_observations, self._stored, self._options, self._footage = observations, stored, options, footage
        self._rebuilt: dict[int, Tracklet] = {}
        self._rebuilt_numbers: dict[str, int] = {}

    def sized(self, decision: Decision, tracks: Mapping[str, Polyp], scale: Sizing | None = None) -> Sizing:
        """`scale` gives a distance or a reference, and its frame. What was said of the instrument stays."""
        parts = tuple(piece for part in decision.parts for piece in self._pieces(part, tracks[part.track]))
        known = ChainMap(self._rebuilt, self._observations.tracklets)  # type: ignore[arg-type]
        tracklets = {part.tracklet: known[part.tracklet] for part in parts}
        drawn = tuple(self._keyframe(without_holes(outline.restored(0))) for outline in decision.outlines)
        scaled = None
        if scale:
            (seen,) = (seen for seen in frames_of(decision, tracks) if seen.index == scale.frame)
            scaled = self._keyframe(seen, scale.distance_mm, scale.reference)
        else:
            tracklets = self._with_enough_keyframes(tracklets, parts)
        said = decision.sizing or Sizing(frame=0, size=None)
        edit = Edit(parts, drawn, scaled, instrument_mm=said.instrument_mm, refuses_instrument=said.refuses_instrument)
        analysis = decide(replace(self._observations, tracklets=tracklets), self._options, [edit])
        (polyp,) = analysis.polyps
        return Sizing(
            frame=polyp.best.index,
            size=StoredSize.of(polyp.size) if polyp.size else None,
            reason=polyp.reason,
            distance_mm=scale.distance_mm if scale else None,
            reference=scale.reference if scale else None,
            instrument_mm=said.instrument_mm,
            refuses_instrument=said.refuses_instrument,
            size_model_id=analysis.settings.size_model_id,
            is_calibrated=analysis.settings.calibration is not None,
            job_id=self._stored.job_id,
        )

    @cached_property
    def _observations(self) -> Observations:
        """The first release stored none."""
        analysis = self._stored.analysis
        settings = analysis.settings
        observed_with = ObservedWith(settings.model, settings.model_id, settings.device, settings.every_frame, 1)
        return self._stored_observations or Observations(analysis.source, observed_with, None, {})

    @cached_property
    def _numbers_by_polygon(self) -> dict[tuple[int, bytes], int]:
        """Each stored outline's tracklet, by the outline's frame and its polygons on the stored grid."""
        observations = self._observations
        return {
            (one.detection.index, polygon.tobytes()): number
            for number, tracklet in observations.tracklets.items()
            for one in tracklet.outlines
            for polygon in observations.as_stored(one.detection).polygons
        }

    def _pieces(self, part: Part, track: Polyp) -> list[TrackletPart]:
        """A polyp's track may be of several tracklets, or of a stretch of one."""
        held = [seen for seen in track.frames if part.first <= seen.index <= part.last]
        indices: dict[int, list[int]] = {}
        for seen in held:
            for polygon in seen.polygons:
                if (number := self._numbers_by_polygon.get((seen.index, polygon.tobytes()))) is None:
                    return [TrackletPart(self._rebuilt_number(part.track, track), part.first, part.last)]
                indices.setdefault(number, []).append(seen.index)
        return [TrackletPart(number, found[0], found[-1]) for number, found in indices.items()]

    def _rebuilt_number(self, key: str, track: Polyp) -> int:
        """Below 0, where no stored tracklet's is."""
        if key not in self._rebuilt_numbers:
            number = -1 - len(self._rebuilt)
            self._rebuilt[number], self._rebuilt_numbers[key] = self._from_footage(track), number
        return self._rebuilt_numbers[key]

    def _from_footage(self, track: Polyp) -> Tracklet:
        footage = self._footage()
        frames = [footage.upright(seen) for seen in track.frames]
        keyframes = footage.keyframes(_spread(frames, _MOST_FRAMES_READ))
        interval_s = float(np.median(np.diff([seen.time_s for seen in frames]))) if len(frames) > 1 else 0.0
        outlines = tuple(TrackedOutline(seen, is_cut(seen, footage.view), interval_s) for seen in frames)
        return Tracklet(0, track.confidence, outlines, tuple(keyframes))

    def _with_enough_keyframes(
        self, tracklets: dict[int, Tracklet], parts: Sequence[TrackletPart]
    ) -> dict[int, Tracklet]:
        """A short piece of a long tracklet may hold none."""

        def is_held(number: int, index: int) -> bool:
            return any(part.tracklet == number and part.holds(index) for part in parts)

        enough = {}
        for number, tracklet in tracklets.items():
            held = [one.detection for one in tracklet.outlines if is_held(number, one.detection.index)]
            present = {one.index for one in tracklet.keyframes if is_held(number, one.index)}
            others = [seen for seen in held if seen.index not in present]
            if others and len(held) < len(tracklet.outlines) and len(present) < _FEWEST_KEYFRAMES:
                try:
                    more = self._footage().keyframes(_spread(others, _FEWEST_KEYFRAMES))
                except NeedsRecording:
                    if not present:
                        raise
                    more = []
                tracklet = replace(tracklet, keyframes=(*tracklet.keyframes, *more))
            enough[number] = tracklet
        return enough

    def _keyframe(
        self, seen: Detection, distance_mm: float | None = None, reference: Reference | None = None
    ) -> Keyframe:
        footage = self._footage()
        if not (keyframes := footage.keyframes([footage.upright(seen)], distance_mm, reference)):
            raise PolypmeterError("the outline lies outside the endoscope's view")
        return keyframes[0]


def _spread(frames: Sequence[Detection], most: int) -> Sequence[Detection]:
    return frames[:: math.ceil(len(frames) / most)]
