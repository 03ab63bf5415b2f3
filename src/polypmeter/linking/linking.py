"""Which tracklets are which polyp, and which keyframes decide each one's size."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from polypmeter.linking.edits import Edit
from polypmeter.linking.grouping import Summary, appearance_of, grouped
from polypmeter.media.masks import from_polygons
from polypmeter.results import Detection, Size
from polypmeter.tracking.contact import UNHANDLED, Handling
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.selection import deciding, rank
from polypmeter.tracking.tracklets import Tracklet

DRAWN_KEYFRAMES_THAT_DECIDE = 3
_SAME_OUTLINE_IOU = 0.95


@dataclass(frozen=True, eq=False)
class LinkedPolyp:
    """`frames` has one detection a frame, in order, all with the first one's track. `keyframes` are those that decide
    its size, best first."""

    confidence: float
    frames: tuple[Detection, ...]
    keyframes: list[Keyframe]
    tracklets: tuple[int, ...]
    appearance: tuple[float, ...]
    handling: Handling


def link(
    tracklets: Mapping[int, Tracklet],
    min_confidence: float,
    review: Sequence[Edit] = (),
    size_of: Callable[[Tracklet], Size | None] = lambda tracklet: None,
) -> Iterator[LinkedPolyp]:
    """Each edit that is not a rejection is a polyp. The tracklets that no edit names are grouped into the others."""
    named = {part.tracklet for edit in review for part in edit.parts}
    summaries = [Summary.of(number, tracklets[number]) for number in tracklets if number not in named]
    groups = grouped(summaries, min_confidence, cache(lambda number: size_of(tracklets[number])))
    for edit in (*(Edit.joining(one.number for one in group) for group in groups), *review):
        if not edit.rejected:
            yield _edited(edit, tracklets)


def by_frame(detections: Iterable[Detection]) -> dict[int, Detection]:
    """Outlines of one polyp in one frame, as two merged tracklets have, become one detection."""
    frames: dict[int, Detection] = {}
    for seen in detections:
        first = frames.get(seen.index)
        frames[seen.index] = replace(first, polygons=first.polygons + seen.polygons) if first else seen
    return frames


def _edited(edit: Edit, tracklets: Mapping[int, Tracklet]) -> LinkedPolyp:
    parts = [(part, tracklets[part.tracklet]) for part in edit.parts]
    outlines = [one for part, tracklet in parts for one in tracklet.outlines if part.holds(one.detection.index)]
    keyframes = [one for part, tracklet in parts for one in tracklet.keyframes if part.holds(one.index)]
    frames = by_frame(outline.detection for outline in outlines)

    # An outline that only repeats the model's corrects nothing.
    corrections = [one for one in edit.drawn if not _is_same(one.detection, frames.get(one.index))]
    in_contact = {one.index: one.cues for one in keyframes if one.cues.contact}
    corrections = [replace(one, cues=in_contact[one.index]) if one.index in in_contact else one for one in corrections]
    corrected = {one.index for one in corrections}
    keyframes = [one for one in keyframes if one.index not in corrected]
    frames |= {one.index: one.detection for one in edit.drawn}

    handling = UNHANDLED if edit.refuses_instrument or edit.scaled else Handling.of(keyframes + corrections, outlines)
    handling = replace(handling, width_mm=edit.instrument_mm)
    if edit.scaled:
        chosen = [edit.scaled]
    elif len(corrections) >= DRAWN_KEYFRAMES_THAT_DECIDE:
        chosen = _whole_if_any(corrections)
        handling = replace(handling, views=tuple(chosen))
    else:
        # One frame is no surer than the many others, so a correction joins them. But a frame that shows a whole
        # outline does not undo their finding that the polyp goes on beyond the field of view.
        chosen = deciding(keyframes + corrections, outlines)
        chosen += [one for one in corrections if one not in chosen and one.grade.is_cut == chosen[0].grade.is_cut]
    confidence = max((tracklet.confidence for _, tracklet in parts), default=1.0)
    track, whole = frames[min(frames)].track, {part.tracklet: tracklet for part, tracklet in parts}
    appearance = appearance_of([Summary.of(number, tracklet) for number, tracklet in whole.items()])
    in_order = tuple(replace(frames[index], track=track) for index in sorted(frames))
    return LinkedPolyp(confidence, in_order, chosen, tuple(whole), tuple(appearance.round(4).tolist()), handling)


def _whole_if_any(keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    return sorted([one for one in keyframes if not one.grade.is_cut] or keyframes, key=rank, reverse=True)


def _is_same(drawn: Detection, models: Detection | None) -> bool:
    if models is None:
        return False
    x, y, width, height = cv2.boundingRect(np.concatenate([*drawn.polygons, *models.polygons]))
    first, second = (from_polygons([p - (x, y) for p in one.polygons], (height, width)) for one in (drawn, models))
    return bool(np.count_nonzero(first & second) >= _SAME_OUTLINE_IOU * np.count_nonzero(first | second))
