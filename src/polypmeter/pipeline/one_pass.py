"""The one pass over a recording. Three threads share it: one decodes, one searches, and the caller's tracks."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from polypmeter.errors import InputError
from polypmeter.media.frame_maps import FrameMaps
from polypmeter.media.read_ahead import read_ahead
from polypmeter.media.recording import Recording
from polypmeter.media.stills import read_depth_mm
from polypmeter.pipeline.following import Follower, Watch
from polypmeter.pipeline.observations import Observations
from polypmeter.pipeline.observer import Observer
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.sampling import FOLLOW_FPS
from polypmeter.pipeline.searcher import is_searched
from polypmeter.pipeline.searching import searched
from polypmeter.results import VideoInfo
from polypmeter.runtime.memory import release_freed_memory

_FRAMES_A_STRETCH = 4


def observe(recording: Recording, options: Options, watch: Watch | None = None) -> Observations:
    observer, depth = Observer(options, side_by_side=not recording.is_still), depth_maps(options, recording)
    recording.needed_fps = None if options.every_frame or depth else FOLLOW_FPS
    recording.may_use_hardware = options.device != "cpu"
    if not recording.is_still:
        release_freed_memory()
    with closing(read_ahead(searched(recording, options, observer, depth), recording, _FRAMES_A_STRETCH)) as stretches:
        Follower(observer, is_searched(options), watch).follow(stretches)
    times_s, start_s = recording.timeline.times_s, options.start_s or 0
    if not recording.is_still and start_s > times_s[-1]:
        raise InputError(recording.path, f"the start, {start_s:g} s, is after its last frame, at {times_s[-1]:.1f} s")
    if depth and not recording.problem and options.start_s is None and options.end_s is None:
        depth.check_all_used(len(times_s))
    if not recording.is_still:
        release_freed_memory()
    return as_recorded(observer.observations(recording.is_still), recording, len(times_s))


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
