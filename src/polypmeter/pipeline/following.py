"""The second half of the pass: the frames between those that were searched are taken where there is a polyp."""

import math
from collections.abc import Callable, Iterable

from polypmeter.media.recording import Picture
from polypmeter.pipeline.gate import SampledFrame
from polypmeter.pipeline.observer import Observer
from polypmeter.pipeline.options import MIN_CONFIDENCE
from polypmeter.pipeline.searching import Stretch, Waiting
from polypmeter.results import Detection, Frame

Watch = Callable[[Frame, list[Detection]], None]
"""Is shown each analysed frame, with its outlines."""

_LOST_AFTER_S = 1.0


class Follower:
    """Serves one recording. If it `spares_steady` polyps, they are outlined half as often."""

    def __init__(self, observer: Observer, spares_steady: bool, watch: Watch | None) -> None:
        self._observer, self._spares_steady, self._watch = observer, spares_steady, watch
        self._outlined, self._sure_s = False, -math.inf

    def follow(self, stretches: Iterable[Stretch]) -> None:
        for between, searched in stretches:
            found = searched.outlined(self._observer.segmenter, None) if isinstance(searched, SampledFrame) else None
            is_near = self._outlined or searched is None or bool(found and found.regions)
            if self._spares_steady and found and len(between) > 1 and self._observer.is_steady(found):
                between = [one.picture if isinstance(one, Waiting) and one.view else one for one in between]
            for one in between:
                self._follow(one, is_near)
            if isinstance(searched, SampledFrame):
                self._take(searched)
            elif searched:
                self._follow(searched, self._outlined)

    def _follow(self, one: Picture | Waiting, is_near: bool) -> None:
        observer, picture = self._observer, one if isinstance(one, Picture) else one.picture
        is_followed = is_near or picture.time_s - self._sure_s < _LOST_AFTER_S
        if isinstance(one, Waiting) and (is_followed or one.view is None):
            self._take(one.woken())
            return
        if isinstance(one, Waiting) and one.record:
            observer.pass_over(one.record)
        if observer.is_tracking and (is_followed or isinstance(one, Waiting)):
            observer.carry(picture.frame())

    def _take(self, sampled: SampledFrame) -> None:
        detections = [keyframe.detection for keyframe in self._observer.take(sampled)]
        self._outlined = bool(detections)
        if any(one.confidence >= MIN_CONFIDENCE for one in detections):
            self._sure_s = sampled.frame.time_s
        if self._watch:
            self._watch(sampled.frame, detections)
