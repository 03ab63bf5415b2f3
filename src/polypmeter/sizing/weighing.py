"""One size against other evidence about the same polyp. Where two disagree, the interval covers both: the worst
error is a large lesion that is called small."""

import math
from dataclasses import replace

import numpy as np

from polypmeter.parameters import Parameters
from polypmeter.results import Size


def at_working_distance(size_mm: float, width: float, parameters: Parameters, weight: float = 1.0) -> float:
    """A learned size, raised to what an outline of this `width`, in heights of the view, measures from near by.

    Simulated polyps are seen from any distance and are mostly small, so a model that is fitted to them takes a view
    full of lesion for a small polyp at the lens. Wider outlines are on the whole seen from nearer, hence the root."""
    weight *= float(np.interp(width, (parameters.filling_width, parameters.full_width), (0, 1)))
    return size_mm * max(parameters.near_view_mm * math.sqrt(width) / size_mm, 1) ** weight


def unsure_margin(confidence: float, parameters: Parameters) -> float:
    """How much larger, in log size, a polyp may be than an outline with this mean probability."""
    return parameters.unsure_growth * max(parameters.sure_confidence - confidence, 0)


def is_overruled(size: Size, bound: Size, share: float, parameters: Parameters) -> bool:
    """Whether the views that gave `size` must be of pieces, since others show more than it allows, and not briefly."""
    return size.high_mm is not None and bound.mm > size.high_mm and share >= parameters.overruling_share


def bounded(size: Size, bound: Size, high_factor: float, share: float, parameters: Parameters) -> Size:
    """`bound` is the size of what other views show, for a `share` of the polyp's time on screen. It counts by that
    share, and only upwards. The interval reaches it, however brief it was."""
    if bound.mm <= size.mm:
        return size
    if size.high_mm is None:
        return replace(size, mm=bound.mm)
    size_mm = size.mm * (bound.mm / size.mm) ** share
    reach_mm = bound.mm * high_factor ** min(share / parameters.overruling_share, 1)
    return replace(size, mm=size_mm, high_mm=max(size.high_mm, reach_mm))


def covering(size: Size, other: Size) -> Size:
    """With an interval that holds the other's too."""
    high_mm = size.high_mm and other.high_mm and max(size.high_mm, other.high_mm)
    return replace(size, low_mm=min(size.low_mm, other.low_mm), high_mm=high_mm)


def rounded(size: Size) -> Size:
    """To tenths of a millimetre, and the interval outwards."""
    low_mm = max(1, math.floor(10 * size.low_mm)) / 10
    high_mm = size.high_mm and math.ceil(10 * size.high_mm) / 10
    return replace(size, mm=max(round(size.mm, 1), low_mm), low_mm=low_mm, high_mm=high_mm)
