"""The first half of the pass: which frames the segmenter looks at. It knows no tracks, so it runs ahead of them."""

import math
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.media.frame_maps import FrameMaps
from polypmeter.media.read_ahead import read_ahead
from polypmeter.media.recording import Picture, Recording
from polypmeter.pipeline.gate import SampledFrame
from polypmeter.pipeline.observations import FrameRecord
from polypmeter.pipeline.observer import Observer
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.outlining import Given, OutlinedFrame
from polypmeter.pipeline.sampling import OUTLINE_FPS, Role, Sampler
from polypmeter.pipeline.searcher import Searcher, is_searched
from polypmeter.tracking.scale_cues import ScaleCues

_DECODING_NICENESS = 5  # It is far ahead whenever the networks have work to do.


class Waiting(NamedTuple):
    """A sampled frame that is outlined only if an outline comes near it in time. It waits as it was decoded, in half
    the memory. One that the searcher passed over has a `record`."""

    picture: Picture
    given: Given
    view: FieldOfView | None
    record: FrameRecord | None = None

    def woken(self) -> SampledFrame:
        return SampledFrame(self.picture.frame(), self.given, self.view)


Stretch = tuple[list[Picture | Waiting], SampledFrame | Waiting | None]
"""A frame that was searched, after those since the last one. At the recording's end there is none."""
_Passed = list[tuple[list[Picture | Waiting], Waiting]]


def searched(recording: Recording, options: Options, observer: Observer, depth: FrameMaps | None) -> Generator[Stretch]:
    has_searcher = is_searched(options) and not recording.is_still
    searcher = Searcher(options.device, observer.thread_count) if has_searcher else None
    between: list[Picture | Waiting] = []
    passed: _Passed = []
    before: OutlinedFrame | None = None
    with closing(read_ahead(_sampled(recording, options, depth), recording, niceness=_DECODING_NICENESS)) as pictures:
        for role, picture in pictures:
            if role is Role.CARRY:
                between.append(picture)
                continue
            frame, depth_mm = picture.frame(), depth.of(picture.index) if depth else None
            given = Given(ScaleCues.given(frame.rgb.shape, depth_mm))
            sampled = observer.gate.admit(frame, given, recording.is_still)
            if role is Role.SPARE:
                between.append(Waiting(picture, given, sampled.view))
                continue
            if searcher and (record := searcher.passes_over(sampled, before)):
                passed.append((between, Waiting(picture, given, sampled.view, record)))
            else:
                before = sampled.outlined(observer.segmenter, before)
                yield from _looked_back(passed, before, observer)
                yield between, sampled
                passed = []
            between = []
    yield from passed
    yield between, None


def _sampled(recording: Recording, options: Options, depth: FrameMaps | None) -> Generator[tuple[Role, Picture]]:
    sampler, map_due_s = Sampler(), -math.inf
    start_s, end_s = options.start_s or 0, options.end_s or math.inf
    with closing(recording.pictures()) as pictures:
        for picture in pictures:
            if not (recording.is_still or start_s <= picture.time_s <= end_s):
                continue
            # Depth maps may be few, and must not fall between the frames that are taken.
            has_due_map = depth is not None and depth.has(picture.index) and picture.time_s >= map_due_s
            if has_due_map:
                map_due_s = picture.time_s + 0.99 / OUTLINE_FPS
            if role := sampler.role(picture.time_s, options.every_frame or has_due_map):
                yield role, picture


def _looked_back(passed: _Passed, later: OutlinedFrame | None, observer: Observer) -> list[Stretch]:
    """What the segmenter has found may have been in view before. So it outlines the frames that the searcher passed
    over, last first, until one shows nothing."""
    stretches: list[Stretch] = list(passed)
    for place, (between, waiting) in reversed(list(enumerate(passed))):
        if not (later and later.regions):
            break
        sampled = waiting.woken()
        stretches[place], later = (between, sampled), sampled.outlined(observer.segmenter, None)
    return stretches
