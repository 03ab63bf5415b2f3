"""When a recording is outside the body."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from polypmeter.detection.field_of_view import FieldOfView, find_view
from polypmeter.detection.recogniser import Recogniser
from polypmeter.results import Frame

Span = tuple[float, float]
_Moment = tuple[int, float]
"""A frame's index and time."""

_ASK_EVERY_S, _ASK_WHEN_SURE_S, _SURELY_INSIDE = 0.5, 1.99, 0.99
_CHANGED_LEVELS = 16
# Probabilities of being inside. Between the two, a frame is where the one before it was.
LEAVES, _ENTERS = 0.2, 0.6
_SHORTEST_INSIDE_S = 1.0
_LEAST_EVIDENCE = 6.0  # Log odds, summed over a span: one doubtful frame does not make one.
_MILLISECOND = 1e-3


def is_outside(rgb: np.ndarray, view: FieldOfView) -> bool:
    """For a still."""
    return Recogniser().inside(view.cut_out_reduced(rgb)) < LEAVES


@dataclass
class _Run:
    first_s: float
    last_s: float = math.inf
    evidence: float = 0.0


class OutsideWatcher:
    """The recogniser is asked twice a second, and whenever the picture's colours have changed.

    Unless it `guards_privacy`, it waits two seconds while it is sure of being inside, and lets a frame through that
    is only in doubt, since that may be a lesion at the lens. If `spans` comes to hold such a frame, its outlines go.
    """

    def __init__(self, recogniser: Recogniser, guards_privacy: bool = True, leaves: float = LEAVES) -> None:
        self._recogniser, self._guards_privacy, self._leaves = recogniser, guards_privacy, leaves
        self._runs: list[_Run] = []
        self._is_outside = False
        self._previous: _Moment | None = None
        self._asked: _Moment | None = None
        self._due_s, self._asked_colours = -math.inf, np.zeros(0)
        self._start_s = math.inf

    def is_outside(self, frame: Frame, view: FieldOfView | None) -> bool:
        """Takes every analysed frame, with the field of view that has been found so far."""
        self._start_s = min(self._start_s, frame.time_s)
        colours = _colours(view.crop(frame.rgb) if view else frame.rgb)
        has_changed = self._asked_colours.size and np.abs(colours - self._asked_colours).mean() > _CHANGED_LEVELS
        if has_changed or frame.time_s >= self._due_s:
            inside = self._recogniser.inside((view or find_view(frame.rgb)).cut_out_reduced(frame.rgb))
            self._take(frame, inside, self._previous if has_changed else self._asked)
            self._asked, self._asked_colours = (frame.index, frame.time_s), colours
            may_wait = inside >= _SURELY_INSIDE and not self._guards_privacy
            self._due_s = frame.time_s + (_ASK_WHEN_SURE_S if may_wait else _ASK_EVERY_S)
        self._previous = frame.index, frame.time_s
        if self._guards_privacy or not self._is_outside:
            return self._is_outside
        return self._is_sure(self._runs[-1]) or self._runs[-1].first_s == self._start_s

    def spans(self, end_s: float) -> tuple[Span, ...]:
        """So far. A moment between two spans belongs to them: nobody enters the body for less than a second."""
        joined: list[_Run] = []
        for run in self._runs:
            if joined and run.first_s - joined[-1].last_s < _SHORTEST_INSIDE_S and self._is_sure(joined[-1], run):
                joined[-1] = _Run(joined[-1].first_s, run.last_s, joined[-1].evidence + run.evidence)
            else:
                joined.append(run)
        return tuple(
            (math.floor(run.first_s * 1000 + 1e-6) / 1000, round(min(run.last_s, end_s), 3))
            for run in joined
            if self._is_sure(run) or run.first_s == self._start_s or run.last_s == math.inf
        )

    @staticmethod
    def _is_sure(*runs: _Run) -> bool:
        return sum(run.evidence for run in runs) >= _LEAST_EVIDENCE

    def _take(self, frame: Frame, inside: float, last_inside: _Moment | None) -> None:
        was_outside = self._is_outside
        self._is_outside = inside < (_ENTERS if was_outside else self._leaves)
        if self._is_outside and not was_outside:
            self._runs.append(_Run(_just_after_s(last_inside, frame)))
        elif was_outside and not self._is_outside:
            self._runs[-1].last_s = frame.time_s - _MILLISECOND
        if self._is_outside:
            self._runs[-1].evidence += max(0.0, math.log((1 - inside) / max(inside, 1e-9)))


def _just_after_s(last_inside: _Moment | None, frame: Frame) -> float:
    """Frames that were passed over since the last one that is known to be inside may be outside already."""
    if last_inside is None:
        return frame.time_s
    index, time_s = last_inside
    if frame.index - index <= 1:
        return frame.time_s
    return time_s + (frame.time_s - time_s) / (frame.index - index) / 2


def _colours(rgb: np.ndarray) -> np.ndarray:
    stride = max(1, min(rgb.shape[:2]) // 32)
    return cv2.resize(rgb[::stride, ::stride], (4, 4), interpolation=cv2.INTER_AREA).astype(np.float32)
