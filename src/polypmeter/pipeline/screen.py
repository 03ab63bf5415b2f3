"""The recorder's screen while a recording is observed: where its field of view lies, and what is written over it."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polypmeter.detection.blanking import blanking_of
from polypmeter.detection.border import border_colour, sampled, sampled_border
from polypmeter.detection.burnt_in_text import StayingText
from polypmeter.detection.field_of_view import FieldOfView, ViewFinder
from polypmeter.detection.moving_view import LitRegion, ViewHistory
from polypmeter.errors import UsageError
from polypmeter.pipeline.options import Options
from polypmeter.results import Blanking

_SETTLED_FRAMES = 25
_MORE_FRAMES = 1.1  # The view is a vote over all frames, which a few more do not turn, and counting it is slow.
_FEWEST_FRAMES = 3  # Fewer are a transition, or an accident.
_MILLISECOND = 1e-3


class _Layout:
    """One place of the view on the screen. A view that the user gave has no `finder`."""

    def __init__(self, given: FieldOfView | None = None) -> None:
        self.view, self.finder = given, None if given else ViewFinder()
        self.frames, self._due_s, self._found_from = 0, -math.inf, 0

    def learn(self, rgb: np.ndarray, time_s: float) -> None:
        if self.finder is None or time_s < self._due_s:
            return
        self.finder.add(rgb)
        pictures, is_settled = self.finder.pictures, self.finder.lit_frames >= _SETTLED_FRAMES
        if not (self.view and _SETTLED_FRAMES < pictures < _MORE_FRAMES * self._found_from):
            self.view, self._found_from = self.finder.view(), pictures
        if self.view:
            self._due_s = time_s + (0.99 if is_settled else 0.19)


@dataclass
class _Stay:
    """`last_s` is the last frame that filled the layout's view. A dark one after it may be of the next layout."""

    layout: _Layout
    first_s: float
    last_s: float


class ScreenWatcher:
    def __init__(self, options: Options) -> None:
        given = FieldOfView.from_box(options.view_xyxy) if options.view_xyxy else None
        self._stays = [_Stay(_Layout(given), 0.0, 0.0)]
        self._text = StayingText() if options.pseudonymized else None
        self._text_due_s = -math.inf
        self._text_frames = 0
        self._shape: tuple[int, ...] = ()
        self._samples: list[np.ndarray] = []

    @property
    def view(self) -> FieldOfView | None:
        """The best answer so far for the latest frame, or None while no frame has shown one."""
        return self._stays[-1].layout.view

    def check(self, rgb: np.ndarray) -> None:
        height, width = rgb.shape[:2]
        if self.view and (self.view.box_xyxy[2] > width or self.view.box_xyxy[3] > height):
            raise UsageError(f"the view {self.view.box_xyxy} reaches beyond the frame, {width} x {height}")

    def follow(self, rgb: np.ndarray, time_s: float) -> None:
        """Takes every analysed frame, before anything else does, and finds the view again if it has moved."""
        stay, view = self._stays[-1], self.view
        if view is None or stay.layout.finder is None or (lit := LitRegion.of(rgb)) is None:
            return
        if lit.fills(view) or (lit := lit.without_insets()).fills(view):
            stay.last_s = time_s
        elif lit.is_shaped_like(view):
            known = (one.layout for one in self._stays if one.layout.view and lit.fills(one.layout.view))
            layout = next(known, None) or _Layout()
            layout.learn(rgb, time_s)
            if layout.view and lit.fills(layout.view):
                self._stays.append(_Stay(layout, time_s, time_s))

    def see(self, rgb: np.ndarray, time_s: float) -> FieldOfView | None:
        """Takes every analysed frame from inside the body, and returns the field of view to analyse it in."""
        layout = self._stays[-1].layout
        layout.learn(rgb, time_s)
        layout.frames += 1
        if self._text and self.view and time_s >= self._text_due_s:
            if self._text.add(rgb, self.view.box_xyxy):
                self._samples.append(sampled(rgb))
            self._shape, self._text_frames = rgb.shape, self._text_frames + 1
            self._text_due_s = time_s + (0.09 if self._text_frames < _SETTLED_FRAMES else 0.39)
        return self.view

    def history(self) -> ViewHistory | None:
        """So far. None while no frame has shown a view."""
        if not (stays := self._lasting_stays()):
            return None
        moves = [(before, after) for before, after in pairwise(stays) if before.layout is not after.layout]
        return ViewHistory(
            tuple(view for stay in (stays[0], *(after for _, after in moves)) if (view := stay.layout.view)),
            (0.0, *(after.first_s for _, after in moves)),
            tuple((before.last_s + _MILLISECOND, after.first_s - _MILLISECOND) for before, after in moves),
        )

    def blanking(self) -> Blanking | None:
        """So far. None unless the recording is pseudonymized. A view that the user gave is certain. One that has
        moved is not: what lay beside it, names included, may have moved too."""
        if self._text is None:
            return None
        if (history := self.history()) is None or history.has_moved:
            return Blanking(None)
        view, finder = history.enclosing, self._lasting_stays()[0].layout.finder
        outline = finder.outline_of_tissue() if finder else view.polygon
        if outline is None:
            return Blanking(None)
        border_rgb = border_colour(self._samples, sampled_border(view, self._shape)) if self._samples else None
        return blanking_of(view, outline, self._text.rows(), border_rgb)

    def _lasting_stays(self) -> list[_Stay]:
        stays = [stay for stay in self._stays if stay.layout.view]
        return [stay for stay in stays if stay.layout.frames >= _FEWEST_FRAMES] or stays[:1]
