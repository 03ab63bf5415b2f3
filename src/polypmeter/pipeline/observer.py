"""The stateful core: frames in, one at a time; observations out."""

import math
from collections import ChainMap
from dataclasses import dataclass, field, replace

import numpy as np

from polypmeter.detection.blanking import BlankedView
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.freezing import without_live_inset
from polypmeter.detection.instruments import InstrumentFinder
from polypmeter.detection.recogniser import Recogniser
from polypmeter.detection.segmenter import Segmenter
from polypmeter.detection.sheaths import Sheath
from polypmeter.errors import UsageError
from polypmeter.pipeline.confirming import confirmed
from polypmeter.pipeline.observations import Observations, ObservedWith
from polypmeter.pipeline.options import MIN_CONFIDENCE, Options
from polypmeter.pipeline.outlining import NOTHING_GIVEN, Given, OutlinedFrame
from polypmeter.pipeline.outside import OutsideWatcher, Span
from polypmeter.pipeline.screen import ScreenWatcher
from polypmeter.results import Blanking, Frame, Source
from polypmeter.tracking.contact import RestWatcher
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.motion import Motion, MotionEstimator
from polypmeter.tracking.recutting import cut_to, without_spans
from polypmeter.tracking.selection import KeyframeSelector, thinned
from polypmeter.tracking.sightings import Sighting
from polypmeter.tracking.tracker import Track, Tracker
from polypmeter.tracking.tracklets import TrackedOutline, Tracklet, TrackletSpool

_INSTRUMENT_EVERY_S = 0.49
"""While there are outlines and no instrument. Once there is one, every frame is looked at."""


@dataclass(eq=False)
class _Growing:
    track: Track
    outlines: list[TrackedOutline] = field(default_factory=list)
    selector: KeyframeSelector = field(default_factory=KeyframeSelector)
    rest: RestWatcher = field(default_factory=RestWatcher)

    def add(self, keyframe: Keyframe, sheath: Sheath | None, interval_s: float) -> Keyframe:
        if self.rest.rests(sheath, keyframe.detection, self.track.zoom):
            keyframe = replace(keyframe, cues=replace(keyframe.cues, sheath=sheath, contact="resting"))
        self.outlines.append(TrackedOutline.of(keyframe, interval_s, self.track.zoom))
        self.selector.add(keyframe)
        return keyframe

    def tracklet(self, still: bool = False) -> Tracklet:
        """In a still, an outline need not last: its own confidence decides."""
        confidence = self.outlines[-1].detection.confidence if still else self.track.confidence
        keyframes, appearance = self.selector.keyframes(self.outlines), tuple(self.track.appearance.tolist())
        return Tracklet(self.track.number, round(confidence, 3), tuple(self.outlines), keyframes, appearance)


class Observer:
    """Serves one recording. `feed` runs the quick pass alone, so that it takes the same short time for every frame;
    the thorough pass waits for `observations`."""

    def __init__(self, options: Options, segmenter: Segmenter | None = None) -> None:
        self._options = options
        self._screen = ScreenWatcher(options)
        self._segmenter = segmenter or Segmenter(options.model, options.device)
        self._recogniser, self._instruments = Recogniser(), InstrumentFinder()
        self._instrument_due_s = -math.inf
        self._outside = OutsideWatcher(self._recogniser)
        self._motion, self._tracker = MotionEstimator(), Tracker()
        self._previous_rgb: np.ndarray | None = None
        self._growing: dict[Track, _Growing] = {}
        self._ended = TrackletSpool()
        self._settled, self._settled_view = TrackletSpool(), self._screen.view
        self._needs_confirming = True
        self._shape: tuple[int, ...] = (0, 0, 3)
        self._frames = 0
        self._first_s = self._last_s = self.interval_s = 0.0

    def feed(self, frame: Frame, given: Given = NOTHING_GIVEN, thorough: bool = False) -> list[Keyframe]:
        """Returns one for each outline in the frame, flickers included. `thorough` is for a still."""
        self._check(frame)
        self._screen.check(frame.rgb)
        self._advance(frame)
        # Whoever gives a mask has said that the frame shows a polyp.
        if not self._options.all_inside and given.mask is None and self._outside.is_outside(frame, self._screen.view):
            self._track([], None, frame.time_s)
            return []
        if (view := self._screen.see(frame.rgb, frame.time_s)) is None:
            return []
        self._needs_confirming &= given.mask is None and not thorough
        outlined = OutlinedFrame(self._segmenter, frame, view, given, thorough)
        if given.mask is None:
            outlined.regions = without_live_inset(outlined.regions, outlined.view_rgb, self._previous_rgb)
        self._previous_rgb = outlined.view_rgb
        if outlined.regions and frame.time_s >= self._instrument_due_s:
            outlined.find_instrument(self._instruments)
            self._instrument_due_s = frame.time_s + _INSTRUMENT_EVERY_S * (outlined.instrument is None)
        motion = self._motion.step(
            outlined.view_rgb, bool(self._tracker.live), outlined.inverse_depth, outlined.instrument
        )
        sightings = [Sighting.of(outlined.view_rgb, region, self._recogniser) for region in outlined.regions]
        tracks = self._track(sightings, motion, frame.time_s)
        keyframes = outlined.keyframes([track.number for track in tracks])
        return [
            self._growing.setdefault(track, _Growing(track)).add(keyframe, outlined.sheath, self.interval_s)
            for track, keyframe in zip(tracks, keyframes, strict=True)
        ]

    def _track(self, sightings: list[Sighting], motion: Motion | None, time_s: float) -> list[Track]:
        tracks, ended = self._tracker.step(sightings, motion, time_s, self.interval_s)
        for track in ended:
            if (tracklet := self._growing.pop(track).tracklet()).confidence >= self._options.kept_confidence:
                self._ended.add(tracklet)
        return tracks

    @property
    def open_tracks(self) -> set[int]:
        """The numbers of the tracklets that may still grow."""
        return {track.number for track in self._growing}

    @property
    def view(self) -> FieldOfView | None:
        """As far as it has been found."""
        return self._screen.view

    @property
    def is_outside(self) -> bool:
        """Whether the last frame was from outside the body."""
        return any(first_s <= self._last_s <= last_s for first_s, last_s in self._outside_s()[-1:])

    def provisional(self) -> Observations:
        """At once: by the quick pass alone, with each keyframe in the field of view that it was taken in."""
        growing = {track.number: one.tracklet() for track, one in self._growing.items()}
        unblanked = Blanking(None) if self._options.pseudonymized else None
        return self._observations(ChainMap(growing, self._ended), unblanked)  # type: ignore[arg-type]

    def observations(self, still: bool = False) -> Observations:
        """Of all frames so far. More may follow."""
        view, blanking, tracklets = self._screen.view, self._screen.blanking(), TrackletSpool()
        if view is not self._settled_view:
            self._settled, self._settled_view = TrackletSpool(), view
        if view is None:
            return self._observations(tracklets, blanking)
        # Only now is all text known, so the first keyframes lose it as the last ones do.
        blanked = BlankedView.of(view, blanking) if blanking and not blanking.withholds_pictures else None
        for number in self._ended:
            if number not in self._settled and (settled := self._settle(self._ended[number], view)):
                self._settled.add(settled)
        for tracklet in self._settled.values():
            tracklets.add(_blanked(tracklet, blanked))
        for growing in self._growing.values():
            tracklet = growing.tracklet(still)
            if tracklet.confidence >= self._options.kept_confidence and (settled := self._settle(tracklet, view)):
                tracklets.add(_blanked(settled, blanked))
        return self._observations(tracklets, blanking)

    def _settle(self, tracklet: Tracklet, view: FieldOfView) -> Tracklet | None:
        """Early frames were analysed in a field of view that was found from few frames. Now the last one holds."""
        in_body = without_spans(tracklet, self._outside_s())
        inside = in_body and cut_to(in_body, view)
        if inside is None or not self._needs_confirming:
            return inside
        checked = confirmed(inside, self._segmenter, self._instruments, view)
        return checked if checked.confidence >= MIN_CONFIDENCE else thinned(checked)

    def _observations(
        self, tracklets: "TrackletSpool | ChainMap[int, Tracklet]", blanking: Blanking | None
    ) -> Observations:
        options, record, view = self._options, self._segmenter.record, self._screen.view
        duration_s = round(self._last_s - self._first_s + self.interval_s, 3)
        device = self._segmenter.model.device
        return Observations(
            Source(self._shape[1], self._shape[0], self._frames, duration_s),
            ObservedWith(record.name, record.weights_id, device, options.every_frame, options.kept_confidence),
            view.polygon if view else None,
            tracklets,
            outside_s=self._outside_s(),
            blanking=blanking,
        )

    def _outside_s(self) -> tuple[Span, ...]:
        return self._outside.spans(self._last_s + self.interval_s)

    def _check(self, frame: Frame) -> None:
        if not math.isfinite(frame.time_s) or (self._frames and frame.time_s <= self._last_s):
            raise UsageError(f"times must rise from frame to frame: {frame.time_s} s follows {self._last_s} s")
        if self._frames and frame.rgb.shape != self._shape:
            raise UsageError(f"frames must keep one shape: {frame.rgb.shape} follows {self._shape}")

    def _advance(self, frame: Frame) -> None:
        if self._frames:
            self.interval_s = frame.time_s - self._last_s
        else:
            self._shape, self._first_s = frame.rgb.shape, frame.time_s
        self._frames, self._last_s = self._frames + 1, frame.time_s


def _blanked(tracklet: Tracklet, view: BlankedView | None) -> Tracklet:
    return replace(tracklet, keyframes=tuple(one.blanked(view) for one in tracklet.keyframes)) if view else tracklet
