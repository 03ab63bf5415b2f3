"""The thorough pass over a tracklet's best keyframes: it confirms the polyp, and gives the outlines that are sized."""

from dataclasses import replace

import cv2
import numpy as np

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.instruments import InstrumentFinder, without_instrument
from polypmeter.detection.moving_view import ViewHistory
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import from_polygons, resize
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.selection import chosen_for_size
from polypmeter.tracking.tracklets import Tracklet

_CHECKED_KEYFRAMES = 3
_GLIMPSE_CONFIDENCE = 0.5  # Below it, one keyframe is checked: glimpses outnumber polyps.
_SAME_POLYP_DICE = 0.3
_AGREEING_DICE, _AGREEING_CONFIDENCE = 0.85, 0.9  # Once the two passes agree so well, no further keyframe is checked.


def confirmed(tracklet: Tracklet, segmenter: Segmenter, instruments: InstrumentFinder, views: ViewHistory) -> Tracklet:
    """Its confidence falls to the highest that the thorough pass gives it. Its keyframes span the `views`."""
    count = _CHECKED_KEYFRAMES if tracklet.confidence >= _GLIMPSE_CONFIDENCE else 1
    best = chosen_for_size(tracklet.keyframes, tracklet.outlines).keyframes[:count]
    renewed, thorough = {}, 0.0
    for keyframe in best:
        checked, confidence, dice = _checked(keyframe, segmenter, instruments, views.at(keyframe.detection.time_s))
        thorough = max(thorough, round(confidence, 3))
        if checked.is_confirmed:
            renewed[checked.index] = checked
        if dice >= _AGREEING_DICE and confidence >= _AGREEING_CONFIDENCE:
            break
    return replace(
        tracklet,
        confidence=min(tracklet.confidence, thorough),
        thorough_confidence=thorough,
        quick_confidence=tracklet.confidence,
        keyframes=tuple(renewed.get(keyframe.index, keyframe) for keyframe in tracklet.keyframes),
        outlines=tuple(
            replace(one, detection=new.detection, is_cut=new.grade.is_cut)
            if (new := renewed.get(one.detection.index))
            else one
            for one in tracklet.outlines
        ),
    )


def _checked(
    keyframe: Keyframe, segmenter: Segmenter, instruments: InstrumentFinder, view: FieldOfView
) -> tuple[Keyframe, float, float]:
    """With the thorough pass's outline, if it has one of this polyp; its confidence; and the two outlines' Dice."""
    rgb, quick = keyframe.rgb(), keyframe.mask()
    outputs = segmenter.predict(rgb, thorough=True, place=quick)
    regions = segmenter.regions(outputs, view)
    for region in without_instrument(regions, instruments.mask(rgb, view) if regions else None):
        thorough = from_polygons([region.polygon], quick.shape)
        dice = 2 * np.count_nonzero(quick & thorough) / (np.count_nonzero(quick) + np.count_nonzero(thorough))
        if dice > _SAME_POLYP_DICE:
            polygons = (region.polygon + view.origin_xy,)
            renewed = keyframe.with_outline(replace(keyframe.detection, polygons=polygons), view)
            return replace(renewed, is_confirmed=True), region.confidence, dice
    return keyframe, cv2.mean(resize(outputs.probability, view.width, view.height), quick.view(np.uint8))[0], 0.0
