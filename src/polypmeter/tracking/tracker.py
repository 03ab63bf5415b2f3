"""Joins outlines from frame to frame into tracks. Every window is in seconds.

A track's place is carried along by the optical flow, inside a gate that grows while the polyp is unseen: slowly while
the flow can be trusted, and at once after a blur or a leap. An outline inside that gate may continue the track, if it
looks like it. Where in doubt a new track starts, since linking can join two tracks but cannot cut one.
"""

from collections import deque
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from polypmeter.tracking.likeness import FOLLOWED, LONG_GONE, RETURNED, unit
from polypmeter.tracking.motion import Motion, Zoom
from polypmeter.tracking.sightings import Sighting

CONFIDENCE_WINDOW_S = 1.0
LONGEST_FRAME_S = CONFIDENCE_WINDOW_S / 2
"""However slow the video, one frame is never a whole window."""
_ESTABLISHED = 0.5
_MEMORY_S = 5.0
FLICKER_MEMORY_S = 0.7
"""Between frames further apart, even a plain polyp is taken for a flicker."""
_HELD = 0.3
_RECOGNISE_EVERY_S = 0.39
_SURE_PLACE = 0.25
_SUDDEN_GROWTH = np.log(1.8)
_NO_MATCH = 1e3


class Track:
    """`confidence` is the highest mean confidence over one second, with 0 for the time unseen: a flicker scores low.

    `apart_from` has the numbers of the tracks that lay elsewhere in the scene when it began.
    """

    def __init__(self, number: int, sighting: Sighting, time_s: float, apart_from: tuple[int, ...] = ()) -> None:
        self.number, self.apart_from = number, apart_from
        self.confidence, self.zoom = 0.0, Zoom(number)
        self.last_s = self._held_s = self._recognised_s = time_s
        self.centre_xy, self._radius = sighting.centre_xy, sighting.radius
        self._summed_appearance = self._late_appearance = sighting.appearance
        self._position_uncertainty = 0.0
        self._recent: deque[tuple[float, float, float]] = deque()

    @property
    def appearance(self) -> np.ndarray:
        return unit(self._summed_appearance)

    def see(self, sighting: Sighting, time_s: float, interval_s: float) -> None:
        if time_s - self._recognised_s >= _RECOGNISE_EVERY_S:
            self._summed_appearance = self._summed_appearance + sighting.appearance
            self._late_appearance = (self._late_appearance + sighting.appearance) / 2
            self._recognised_s = time_s
        self.centre_xy, self._radius = sighting.centre_xy, sighting.radius
        self._position_uncertainty, self.last_s = 0.0, time_s
        start_s = time_s - CONFIDENCE_WINDOW_S
        self._recent.append((time_s - min(interval_s, LONGEST_FRAME_S), time_s, sighting.confidence))
        while self._recent[0][1] <= start_s:
            self._recent.popleft()
        seen = sum((end - max(begin, start_s)) * confidence for begin, end, confidence in self._recent)
        self.confidence = max(self.confidence, seen / CONFIDENCE_WINDOW_S)
        if seen / CONFIDENCE_WINDOW_S >= _HELD:
            self._held_s = time_s

    def drift(self, motion: Motion | None, interval_s: float) -> None:
        self.zoom = self.zoom.then(*motion.growth(self.centre_xy, self._radius)) if motion else self.zoom.then(0, 1)
        if motion is None:
            return
        shift = motion.shift(self.centre_xy, self._radius)
        self.centre_xy = self.centre_xy + shift
        outside = bool(((self.centre_xy < 0) | (self.centre_xy > motion.extent_xy)).any())
        self._position_uncertainty += 0.5 * float(np.hypot(*shift)) + interval_s * (
            0.08 + 3.0 * motion.flow_error + 0.3 * outside
        )
        # A cut loses the place, however short the frame.
        self._position_uncertainty = max(self._position_uncertainty, _SURE_PLACE * motion.flow_error)

    def lies_apart_from(self, sighting: Sighting) -> bool:
        """Whether the scene has run on unbroken since it was last seen, and has carried it somewhere else."""
        return self._position_uncertainty < _SURE_PLACE and not self._can_reach(sighting)

    def _can_reach(self, sighting: Sighting) -> bool:
        distance = float(np.hypot(*(sighting.centre_xy - self.centre_xy)))
        return distance <= self._radius + sighting.radius + 0.08 + self._position_uncertainty

    def cost(self, sighting: Sighting, time_s: float) -> float:
        if not self._can_reach(sighting):
            return _NO_MATCH
        distance = float(np.hypot(*(sighting.centre_xy - self.centre_xy)))
        growth, unseen_s = abs(np.log(sighting.radius / self._radius)), time_s - self.last_s
        is_followed = (
            distance < max(self._radius, sighting.radius)
            and growth < _SUDDEN_GROWTH
            and unseen_s < FLICKER_MEMORY_S
            and self._position_uncertainty < _SURE_PLACE
        )
        cost = 2 * distance + 0.4 * growth + 0.1 * unseen_s - 1.5 * self.confidence
        if is_followed and time_s - self._recognised_s < _RECOGNISE_EVERY_S:
            return cost
        # Its late appearance keeps up with lifting and cutting; the summed one knows it again after a bad moment.
        likeness = max(
            float(unit(known) @ sighting.appearance) for known in (self._late_appearance, self._summed_appearance)
        )
        after_gap = float(np.interp(unseen_s, (FLICKER_MEMORY_S, _MEMORY_S), (RETURNED, LONG_GONE)))
        if likeness < (FOLLOWED if is_followed else after_gap):
            return _NO_MATCH
        return cost if is_followed else cost + 1 - likeness

    def forgotten(self, time_s: float) -> bool:
        """Flickers do not prolong a track."""
        if self.confidence >= _ESTABLISHED:
            return time_s - self._held_s > _MEMORY_S
        return time_s - self.last_s > FLICKER_MEMORY_S


class Tracker:
    def __init__(self) -> None:
        self.live: list[Track] = []
        self._numbers = count(1)
        self._carried_s = -np.inf

    def carry(self, motion: Motion | None, time_s: float, interval_s: float) -> None:
        """For a frame that was not outlined. `interval_s` runs from the last one that was, here and in `step`."""
        for track in self.live:
            track.drift(motion, min(interval_s, time_s - self._carried_s))
        self._carried_s = time_s

    def step(
        self, sightings: Sequence[Sighting], motion: Motion | None, time_s: float, interval_s: float
    ) -> tuple[list[Track], list[Track]]:
        """Returns the track of each sighting, and the tracks that have just ended."""
        ended = [track for track in self.live if track.forgotten(time_s - interval_s / 2)]
        self.live = [track for track in self.live if track not in ended]
        self.carry(motion, time_s, interval_s)
        costs = np.array([[track.cost(sighting, time_s) for track in self.live] for sighting in sightings])
        costs = costs.reshape(len(sightings), len(self.live))
        matched = {
            i: self.live[j] for i, j in zip(*linear_sum_assignment(costs), strict=True) if costs[i, j] < _NO_MATCH
        }
        unseen = [track for track in self.live if track not in matched.values()]
        for i, sighting in enumerate(sightings):
            if i not in matched:
                apart_from = tuple(track.number for track in unseen if track.lies_apart_from(sighting))
                matched[i] = Track(next(self._numbers), sighting, time_s, apart_from)
                self.live.append(matched[i])
            matched[i].see(sighting, time_s, interval_s)
        return [matched[i] for i in range(len(sightings))], ended
