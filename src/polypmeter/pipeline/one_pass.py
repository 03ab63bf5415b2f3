"""The one pass over a recording. Three threads share it: one decodes, one searches, and the caller's tracks."""

import math
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.errors import InputError
from polypmeter.media.frame_maps import FrameMaps
from polypmeter.media.read_ahead import read_ahead
from polypmeter.media.recording import Picture, Recording
from polypmeter.media.stills import read_depth_mm
from polypmeter.pipeline.gate import SampledFrame
from polypmeter.pipeline.observations import FrameRecord, Observations
from polypmeter.pipeline.observer import Observer
from polypmeter.pipeline.options import MIN_CONFIDENCE, Options
from polypmeter.pipeline.outlining import Given, OutlinedFrame
from polypmeter.pipeline.sampling import FOLLOW_FPS, OUTLINE_FPS, Role, Sampler
from polypmeter.pipeline.searcher import Searcher, is_searched
from polypmeter.results import Detection, Frame, VideoInfo
from polypmeter.runtime.memory import release_freed_memory
from polypmeter.tracking.scale_cues import ScaleCues

Watch = Callable[[Frame, list[Detection]], None]
"""Is shown each analysed frame, with its outlines."""


class _Waiting(NamedTuple):
    """A sampled frame that is outlined only if an outline comes near it in time. It waits as it was decoded, in half
    the memory. One that the searcher passed over has a `record`."""

    picture: Picture
    given: Given
    view: FieldOfView | None
    record: FrameRecord | None = None


_Stretch = tuple[list[Picture | _Waiting], SampledFrame | _Waiting | None]
"""A frame that was searched, after those since the last one. At the recording's end there is none."""

_LOST_AFTER_S = 1.0
_DECODING_NICENESS = 5  # It is far ahead whenever the networks have work to do.
_FRAMES_A_STRETCH = 4


def observe(recording: Recording, options: Options, watch: Watch | None = None) -> Observations:
    observer, depth = Observer(options, side_by_side=not recording.is_still), depth_maps(options, recording)
    recording.needed_fps = None if options.every_frame or depth else FOLLOW_FPS
    if not recording.is_still:
        release_freed_memory()
    one_pass = _Pass(recording, options, observer, depth, watch)
    with closing(read_ahead(one_pass.searched(), recording, _FRAMES_A_STRETCH)) as stretches:
        one_pass.follow(stretches)
    times_s, start_s = recording.timeline.times_s, options.start_s or 0
    if not recording.is_still and start_s > times_s[-1]:
        raise InputError(recording.path, f"the start, {start_s:g} s, is after its last frame, at {times_s[-1]:.1f} s")
    if depth and not recording.problem and options.start_s is None and options.end_s is None:
        depth.check_all_used(len(times_s))
    return as_recorded(observer.observations(recording.is_still), recording, len(times_s))


class _Pass:
    def __init__(
        self, recording: Recording, options: Options, observer: Observer, depth: FrameMaps | None, watch: Watch | None
    ) -> None:
        self._recording, self._options, self._observer = recording, options, observer
        self._depth, self._watch = depth, watch
        self._searcher = Searcher(options.device, observer.thread_count) if is_searched(options) else None
        self._converting = threading.Lock()  # A recording converts one picture at a time.
        self._outlined, self._sure_s = False, -math.inf

    def _sampled(self) -> Generator[tuple[Role, Picture]]:
        options, depth, sampler, map_due_s = self._options, self._depth, Sampler(), -math.inf
        start_s, end_s = options.start_s or 0, options.end_s or math.inf
        with closing(self._recording.pictures()) as pictures:
            for picture in pictures:
                if not (self._recording.is_still or start_s <= picture.time_s <= end_s):
                    continue
                # Depth maps may be few, and must not fall between the frames that are taken.
                has_due_map = depth is not None and depth.has(picture.index) and picture.time_s >= map_due_s
                if has_due_map:
                    map_due_s = picture.time_s + 0.99 / OUTLINE_FPS
                if role := sampler.role(picture.time_s, options.every_frame or has_due_map):
                    yield role, picture

    def searched(self) -> Generator[_Stretch]:
        observer = self._observer
        between: list[Picture | _Waiting] = []
        passed: list[tuple[list[Picture | _Waiting], _Waiting]] = []
        before: OutlinedFrame | None = None
        with closing(read_ahead(self._sampled(), self._recording, niceness=_DECODING_NICENESS)) as pictures:
            for role, picture in pictures:
                if role is Role.CARRY:
                    between.append(picture)
                    continue
                frame, depth_mm = self._frame(picture), self._depth.of(picture.index) if self._depth else None
                given = Given(ScaleCues.given(frame.rgb.shape, depth_mm))
                sampled = observer.gate.admit(frame, given, self._recording.is_still)
                if role is Role.SPARE:
                    between.append(_Waiting(picture, given, sampled.view))
                    continue
                if self._searcher and (record := self._searcher.passes_over(sampled, before)):
                    passed.append((between, _Waiting(picture, given, sampled.view, record)))
                else:
                    before = sampled.outlined(observer.segmenter, before)
                    yield from self._looked_back(passed, before)
                    yield between, sampled
                    passed = []
                between = []
        yield from passed
        yield between, None

    def _looked_back(
        self, passed: list[tuple[list[Picture | _Waiting], _Waiting]], later: OutlinedFrame | None
    ) -> list[_Stretch]:
        """What the segmenter has found may have been in view before. So it outlines the frames that the searcher
        passed over, last first, until one shows nothing."""
        stretches: list[_Stretch] = list(passed)
        for place, (between, waiting) in reversed(list(enumerate(passed))):
            if not (later and later.regions):
                break
            sampled = self._woken(waiting)
            stretches[place], later = (between, sampled), sampled.outlined(self._observer.segmenter, None)
        return stretches

    def follow(self, stretches: Iterable[_Stretch]) -> None:
        for between, searched in stretches:
            found = searched.outlined(self._observer.segmenter, None) if isinstance(searched, SampledFrame) else None
            is_near = self._outlined or searched is None or bool(found and found.regions)
            if self._searcher and found and len(between) > 1 and self._observer.is_steady(found):
                between = [one.picture if isinstance(one, _Waiting) and one.view else one for one in between]
            for one in between:
                self._follow(one, is_near)
            if isinstance(searched, SampledFrame):
                self._take(searched)
            elif searched:
                self._follow(searched, self._outlined)

    def _follow(self, one: Picture | _Waiting, is_near: bool) -> None:
        observer, picture = self._observer, one if isinstance(one, Picture) else one.picture
        is_followed = is_near or picture.time_s - self._sure_s < _LOST_AFTER_S
        if isinstance(one, _Waiting) and (is_followed or one.view is None):
            self._take(self._woken(one))
            return
        if isinstance(one, _Waiting) and one.record:
            observer.pass_over(one.record)
        if observer.is_tracking and (is_followed or isinstance(one, _Waiting)):
            observer.carry(self._frame(picture))

    def _woken(self, waiting: _Waiting) -> SampledFrame:
        return SampledFrame(self._frame(waiting.picture), waiting.given, waiting.view)

    def _take(self, sampled: SampledFrame) -> None:
        detections = [keyframe.detection for keyframe in self._observer.take(sampled)]
        self._outlined = bool(detections)
        if any(one.confidence >= MIN_CONFIDENCE for one in detections):
            self._sure_s = sampled.frame.time_s
        if self._watch:
            self._watch(sampled.frame, detections)

    def _frame(self, picture: Picture) -> Frame:
        with self._converting:
            return picture.frame()


def depth_maps(options: Options, recording: Recording) -> FrameMaps | None:
    if options.depth is None or options.depth_unit_mm is None:
        return None
    return FrameMaps(Path(options.depth), recording, partial(read_depth_mm, unit_mm=options.depth_unit_mm), "depth")


def as_recorded(observations: Observations, recording: Recording, count: int) -> Observations:
    """Observations of some of the `count` frames that were read, with the recording's grid, length and problem."""
    times_s = recording.timeline.times_s
    duration_s = 2 * times_s[-1] - times_s[-2] if len(times_s) > 1 else 0.0
    linear, offset = recording.stored_to_upright()
    inverse = np.linalg.inv(linear)
    for_x, for_y = np.c_[inverse, -inverse @ offset].tolist()
    return replace(
        observations,
        source=VideoInfo(recording.width, recording.height, count, round(duration_s, 3)),
        to_stored=(tuple(for_x), tuple(for_y)),
        problem=recording.problem,
        timeline=recording.timeline,
    )
