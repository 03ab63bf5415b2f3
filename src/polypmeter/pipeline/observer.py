"""The stateful core: frames in, one at a time; observations out."""

import math
from collections import ChainMap
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

from polypmeter.detection.blanking import BlankedView
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.freezing import without_live_inset
from polypmeter.detection.instruments import InstrumentFinder
from polypmeter.detection.moving_view import ViewHistory
from polypmeter.detection.recogniser import Recogniser
from polypmeter.detection.segmenter import Segmenter
from polypmeter.pipeline.confirming import confirmed
from polypmeter.pipeline.gate import FrameGate, SampledFrame
from polypmeter.pipeline.observations import FrameRecord, Observations, ObservedWith
from polypmeter.pipeline.options import MIN_CONFIDENCE, Options
from polypmeter.pipeline.outlining import NOTHING_GIVEN, Given, OutlinedFrame
from polypmeter.results import Blanking, Frame
from polypmeter.threads import threads
from polypmeter.tracking.growing import GrowingTracklet
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.motion import Motion, MotionEstimator
from polypmeter.tracking.picture_clock import PictureClock
from polypmeter.tracking.recutting import settled_in
from polypmeter.tracking.selection import thinned
from polypmeter.tracking.sightings import Sighting
from polypmeter.tracking.tracker import Track, Tracker
from polypmeter.tracking.tracklets import Tracklet, TrackletSpool

_INSTRUMENT_EVERY_S = 0.49
"""While there are outlines and no instrument. Once there is one, every frame is looked at."""
_STEADY_S = 3.0


class Observer:
    """Serves one recording. `feed` runs the quick pass alone, so that it takes the same short time for every frame;
    the thorough pass waits for `observations`.

    `side_by_side` is for a caller who works on two frames at once. Each run of a network then takes half the threads,
    which does more in a second than one run on all of them, but takes longer over each frame.
    """

    def __init__(self, options: Options, segmenter: Segmenter | None = None, side_by_side: bool = False) -> None:
        self._options = options
        self._at_once = min(2, threads()) if side_by_side else 1
        self.thread_count = thread_count = threads() // self._at_once
        self.segmenter = segmenter or Segmenter(options.model, options.device, thread_count)
        self._recogniser, self._instruments = Recogniser(thread_count=thread_count), InstrumentFinder(thread_count)
        self.gate = FrameGate(options, self._recogniser)
        self._instrument_due_s = -math.inf
        self._motion, self._tracker = MotionEstimator(), Tracker()
        self._clock = PictureClock()
        self._last: OutlinedFrame | None = None
        self._just_seen: list[Track] = []
        self._taken_s: float | None = None
        self._growing: dict[Track, GrowingTracklet] = {}
        self._ended = TrackletSpool()
        self._settled, self._settled_views = TrackletSpool(), self.gate.screen.history()
        self._records, self._learned_mm = list[FrameRecord](), dict[str, float]()
        self._needs_confirming = True
        self.interval_s = 0.0

    def feed(self, frame: Frame, given: Given = NOTHING_GIVEN, thorough: bool = False) -> list[Keyframe]:
        """Returns one for each outline in the frame, flickers included. `thorough` is for a still."""
        return self.take(self.gate.admit(frame, given, thorough))

    def take(self, sampled: SampledFrame) -> list[Keyframe]:
        """As `feed`, for a frame that `gate` has seen."""
        time_s, before = sampled.frame.time_s, self._last
        self.interval_s, self._taken_s = 0.0 if self._taken_s is None else time_s - self._taken_s, time_s
        self._last = outlined = sampled.outlined(self.segmenter, before)
        if outlined is None:
            self._track([], None, time_s, self.interval_s)
            return []
        self._needs_confirming &= sampled.given.mask is None and not sampled.thorough
        if sampled.given.mask is None and before:
            outlined.regions = without_live_inset(outlined.regions, outlined.view_rgb, before.view_rgb)
        if outlined.regions and time_s >= self._instrument_due_s:
            outlined.find_instrument(self._instruments)
            self._instrument_due_s = time_s + _INSTRUMENT_EVERY_S * (outlined.instrument is None)
        motion = self._motion.step(outlined.view_rgb, self.is_tracking, outlined.inverse_depth, outlined.instrument)
        sightings = [Sighting.of(outlined.view_rgb, region, self._recogniser) for region in outlined.regions]
        # Whoever gives outlines has said how long they last.
        tick = self._clock.tick(outlined.view_rgb, outlined.regions * (sampled.given.mask is None), self.interval_s)
        tracks = self._track(sightings, motion, time_s, tick.counted_s)
        numbers, threshold = tuple(track.number for track in tracks), self.segmenter.record.threshold
        self._records.append(FrameRecord(time_s, outlined.is_frozen, outlined.peak, threshold, numbers))
        keyframes = outlined.keyframes(numbers)
        growing = [self._growing.setdefault(track, GrowingTracklet(track)) for track in tracks]
        return [
            one.add(keyframe, outlined.sheath, self.interval_s, tick)
            for one, keyframe in zip(growing, keyframes, strict=True)
        ]

    def pass_over(self, record: FrameRecord) -> None:
        """For a frame in which the searcher saw nothing."""
        self._records.append(record)

    def carry(self, frame: Frame) -> None:
        """For a frame between two that are taken: motion alone moves the tracks, and the outlines just seen."""
        if (last := self._last) is None:
            return
        motion = self._motion.step(last.view.cut_out_reduced(frame.rgb), True, last.inverse_depth, last.instrument)
        self._tracker.carry(motion, frame.time_s - self._clock.stopped_s, frame.time_s - last.frame.time_s)
        for track in self._just_seen:
            self._growing[track].carry(frame, last.view)

    def _track(self, sightings: list[Sighting], motion: Motion | None, time_s: float, counted_s: float) -> list[Track]:
        """The tracker goes by the clock that stops while the picture is frozen."""
        tracks, ended = self._tracker.step(sightings, motion, time_s - self._clock.stopped_s, counted_s)
        self._just_seen = tracks
        for track in ended:
            if self._is_kept(tracklet := self._growing.pop(track).tracklet()):
                self._ended.add(tracklet)
        for track in self._growing.keys() - tracks:
            self._growing[track].miss()
        return tracks

    def _is_kept(self, tracklet: Tracklet) -> bool:
        return tracklet.confidence >= self._options.kept_confidence or tracklet.was_frozen

    def is_steady(self, later: OutlinedFrame) -> bool:
        """Whether motion may carry the last outlines as far as a `later` frame: they have been clear for long enough
        to give a size, are as many there, and have no instrument beside them, whose contact takes every frame."""
        last, tracks = self._last, self._just_seen
        if last is None or last.instrument is not None or not 0 < len(tracks) == len(later.regions):
            return False
        return all(self._growing[track].clear_s >= _STEADY_S for track in tracks)

    @property
    def is_tracking(self) -> bool:
        return bool(self._tracker.live)

    @property
    def open_tracks(self) -> set[int]:
        """The numbers of the tracklets that may still grow."""
        return {track.number for track in self._growing}

    @property
    def view(self) -> FieldOfView | None:
        """As far as it has been found."""
        return self.gate.screen.view

    def provisional(self) -> Observations:
        """At once: by the quick pass alone, with each keyframe in the field of view that it was taken in."""
        growing = {track.number: one.tracklet() for track, one in self._growing.items()}
        unblanked = Blanking(None) if self._options.pseudonymized else None
        return self._observations(ChainMap(growing, self._ended), unblanked)  # type: ignore[arg-type]

    def observations(self, still: bool = False) -> Observations:
        """Of all frames so far. More may follow."""
        views, blanking, tracklets = self.gate.screen.history(), self.gate.screen.blanking(), TrackletSpool()
        if views != self._settled_views:
            self._settled, self._settled_views = TrackletSpool(), views
        if views is None:
            return self._observations(tracklets, blanking, still)
        # Only now is all text known, so the first keyframes lose it as the last ones do.
        blanked = BlankedView.of(views.enclosing, blanking) if blanking and not blanking.withholds_pictures else None
        ended = [number for number in self._ended if number not in self._settled]
        growing = list(filter(self._is_kept, (one.tracklet(still) for one in self._growing.values())))
        pool = ThreadPoolExecutor(self._at_once)
        try:
            each = pool.map if self._at_once > 1 else map
            settled_ended = each(lambda number: self._settle(self._ended[number], views), ended)
            settled_growing = each(lambda tracklet: self._settle(tracklet, views), growing)
            for settled in filter(None, settled_ended):
                self._settled.add(settled)
            for settled in chain(self._settled.values(), filter(None, settled_growing)):
                tracklets.add(_blanked(settled, blanked))
        finally:
            pool.shutdown(cancel_futures=True)
        return self._observations(tracklets, blanking, still)

    def _settle(self, tracklet: Tracklet, views: ViewHistory) -> Tracklet | None:
        """Early frames were analysed in a field of view that was found from few frames. Now the last one holds."""
        inside = settled_in(tracklet, self.gate.outside_s(), views)
        if inside is None or not self._needs_confirming:
            return inside
        checked = confirmed(inside, self.segmenter, self._instruments, views)
        return checked if inside.confidence >= MIN_CONFIDENCE else thinned(checked)

    def _observations(
        self, tracklets: Mapping[int, Tracklet], blanking: Blanking | None, still: bool = False
    ) -> Observations:
        options, record, views = self._options, self.segmenter.record, self.gate.screen.history()
        device = self.segmenter.model.device
        return Observations(
            self.gate.source(),
            ObservedWith(record.name, record.weights_id, device, options.every_frame, options.kept_confidence),
            views.enclosing.polygon if views else None,
            tracklets,
            outside_s=self.gate.outside_s(),
            blanking=blanking,
            records=tuple(self._records),
            analysed_s=() if still else tuple(self.gate.times_s),
            learned_mm=self._learned_mm,
            view_moves=views.moves if views else (),
        )


def _blanked(tracklet: Tracklet, view: BlankedView | None) -> Tracklet:
    return replace(tracklet, keyframes=tuple(one.blanked(view) for one in tracklet.keyframes)) if view else tracklet
