"""Before any outline: whether a sampled frame is from inside the body, and where its field of view lies."""

import math
from dataclasses import dataclass

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.recogniser import Recogniser
from polypmeter.detection.segmenter import Segmenter
from polypmeter.errors import UsageError
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.outlining import NOTHING_GIVEN, Given, OutlinedFrame
from polypmeter.pipeline.outside import OutsideWatcher, Span
from polypmeter.pipeline.screen import ScreenWatcher
from polypmeter.results import Frame, VideoInfo


@dataclass(eq=False)
class SampledFrame:
    """It has no `view` outside the body, nor before any frame has shown one."""

    frame: Frame
    given: Given
    view: FieldOfView | None
    thorough: bool = False
    _outlined: OutlinedFrame | None = None

    def outlined(self, segmenter: Segmenter, before: OutlinedFrame | None) -> OutlinedFrame | None:
        """Only the first call runs the segmenter."""
        if self.view and not self._outlined:
            self._outlined = OutlinedFrame(segmenter, self.frame, self.view, self.given, self.thorough, before)
        return self._outlined


class FrameGate:
    """Serves one recording. It knows nothing of polyps, so it may run ahead of tracking."""

    def __init__(self, options: Options, recogniser: Recogniser) -> None:
        self.screen, self._outside = ScreenWatcher(options), OutsideWatcher(recogniser, options.pseudonymized)
        self._all_inside = options.all_inside
        self._shape: tuple[int, ...] = (0, 0, 3)
        self.times_s: list[float] = []

    def admit(self, frame: Frame, given: Given = NOTHING_GIVEN, thorough: bool = False) -> SampledFrame:
        self._check(frame)
        self.screen.check(frame.rgb)
        self._shape = frame.rgb.shape
        self.times_s.append(frame.time_s)
        self.screen.follow(frame.rgb, frame.time_s)
        # Whoever gives a mask has said that the frame shows a polyp.
        if not self._all_inside and given.mask is None and self._outside.is_outside(frame, self.screen.view):
            return SampledFrame(frame, given, None)
        return SampledFrame(frame, given, self.screen.see(frame.rgb, frame.time_s), thorough)

    @property
    def is_outside(self) -> bool:
        """Whether the last frame was from outside the body."""
        return any(first_s <= self.times_s[-1] <= last_s for first_s, last_s in self.outside_s()[-1:])

    def outside_s(self) -> tuple[Span, ...]:
        return self._outside.spans(self._end_s)

    def source(self) -> VideoInfo:
        duration_s = round(self._end_s - self.times_s[0], 3) if self.times_s else 0.0
        return VideoInfo(self._shape[1], self._shape[0], len(self.times_s), duration_s)

    def _check(self, frame: Frame) -> None:
        last_s = self.times_s[-1] if self.times_s else -math.inf
        if not last_s < frame.time_s < math.inf:
            raise UsageError(f"times must rise from frame to frame: {frame.time_s} s follows {last_s} s")
        if self.times_s and frame.rgb.shape != self._shape:
            raise UsageError(f"frames must keep one shape: {frame.rgb.shape} follows {self._shape}")

    @property
    def _end_s(self) -> float:
        """The last frame lasts as long as the one before it."""
        last_two_s = self.times_s[-2:] or [0.0]
        return last_two_s[-1] + (last_two_s[-1] - last_two_s[0])
