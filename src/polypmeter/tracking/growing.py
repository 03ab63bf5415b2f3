"""A tracklet while its track lives."""

import math
from dataclasses import replace

import numpy as np

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.sheaths import Sheath
from polypmeter.results import Frame
from polypmeter.tracking.contact import RestWatcher
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.picture_clock import Tick
from polypmeter.tracking.selection import KeyframeSelector
from polypmeter.tracking.tracker import Track
from polypmeter.tracking.tracklets import TrackedOutline, Tracklet

_MOST_CARRIED_ZOOM = math.log(1.2)
_CLEAR_CONFIDENCE = 0.85


class GrowingTracklet:
    def __init__(self, track: Track) -> None:
        self._track = track
        self._outlines: list[TrackedOutline] = []
        self._carried: list[TrackedOutline] = []
        self._selector, self._rest = KeyframeSelector(), RestWatcher()
        self._centre_xy, self._zoom = track.centre_xy, track.zoom
        self._frozen_s = 0.0
        self.clear_s = 0.0
        """How long it has been outlined clearly, without a break."""

    def add(self, keyframe: Keyframe, sheath: Sheath | None, interval_s: float, tick: Tick) -> Keyframe:
        """A picture that repeats the last one is no further view of the polyp, unless a scale is given with it."""
        track, is_new = self._track, not (tick.is_repeat and self._outlines)
        self._frozen_s += interval_s - tick.counted_s
        self.clear_s = (self.clear_s + tick.counted_s) * (keyframe.detection.confidence >= _CLEAR_CONFIDENCE)
        if is_new and self._rest.rests(sheath, keyframe.detection, track.zoom):
            keyframe = replace(keyframe, cues=replace(keyframe.cues, sheath=sheath, contact="resting"))
        self._outlines += [*self._carried, TrackedOutline.of(keyframe, tick.counted_s, track.zoom)]
        self._carried, self._centre_xy, self._zoom = [], track.centre_xy, track.zoom
        if is_new or keyframe.cues.give_scale:
            self._selector.add(keyframe)
        return keyframe

    def carry(self, frame: Frame, view: FieldOfView) -> None:
        """Moves the last outline as the track has drifted since. It counts only if the polyp is seen again at once,
        so a carried outline always lies between two of the segmenter's. It is never sized."""
        track, last = self._track, self._outlines[-1]
        factor = math.exp(np.clip(track.zoom.log - self._zoom.log, -_MOST_CARRIED_ZOOM, _MOST_CARRIED_ZOOM))
        from_xy, to_xy = (view.origin_xy + view.height * xy for xy in (self._centre_xy, track.centre_xy))
        corners_xy = view.origin_xy, np.subtract(view.box_xyxy[2:], 1)
        polygons = tuple(
            np.rint(to_xy + factor * (polygon - from_xy)).clip(*corners_xy).astype(np.int32)
            for polygon in last.detection.polygons
        )
        detection = replace(last.detection, index=frame.index, time_s=frame.time_s, polygons=polygons, carried=True)
        self._carried.append(TrackedOutline(detection, last.is_cut, 0.0, track.zoom))

    def miss(self) -> None:
        self._carried, self.clear_s = [], 0.0

    def tracklet(self, still: bool = False) -> Tracklet:
        """In a still, an outline need not last: its own confidence decides."""
        track, outlines = self._track, self._outlines
        confidence = outlines[-1].detection.confidence if still else track.confidence
        outlines = [replace(one, counted_s=0.0) for one in outlines] if still else outlines
        keyframes, appearance = self._selector.keyframes(outlines), tuple(track.appearance.tolist())
        tracklet = Tracklet(track.number, round(confidence, 3), tuple(outlines), keyframes, appearance)
        return replace(tracklet, frozen_s=round(self._frozen_s, 3), apart_from=track.apart_from)
