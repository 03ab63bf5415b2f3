"""What one pass over a recording leaves, from which everything else is decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from polypmeter.media.recording import Timeline
from polypmeter.results import Blanking, Detection, VideoInfo, ViewMove
from polypmeter.tracking.tracklets import Tracklet

Affine = tuple[tuple[float, float, float], tuple[float, float, float]]
UNMOVED: Affine = (1, 0, 0), (0, 1, 0)


@dataclass(frozen=True)
class ObservedWith:
    """No tracklet below `kept_confidence` was kept."""

    model: str
    model_id: str
    device: str
    every_frame: bool
    kept_confidence: float


class FrameRecord(NamedTuple):
    """A frame that the segmenter saw: its highest probability, the least that an outline takes, and the numbers of the
    tracklets that were outlined there, flickers included. For one that only the searcher saw, the two
    probabilities are the searcher's."""

    time_s: float
    is_frozen: bool
    peak: float
    threshold: float
    tracklets: tuple[int, ...]
    is_passed_over: bool = False


@dataclass(frozen=True, eq=False)
class Observations:
    """Pixels are those of the upright frame; `to_stored` takes them to the grid that the file stores.

    `outside_s` has the first and last second of each span that is known to be outside the body. `problem` says why
    some of the recording could not be read. With a `blanking`, the keyframes are blanked already, unless it withholds
    pictures: then they serve for sizing alone, and are neither stored nor shown.

    `analysed_s` has the time of each frame that could have been outlined; a still has none.
    `learned_mm` gathers the size model's answers as `decide` asks for them, so that a replay need not run it.
    """

    source: VideoInfo
    observed_with: ObservedWith
    view_polygon: np.ndarray | None = field(repr=False)
    tracklets: Mapping[int, Tracklet] = field(repr=False)
    to_stored: Affine = UNMOVED
    outside_s: tuple[tuple[float, float], ...] = ()
    problem: str | None = None
    timeline: Timeline = field(default_factory=Timeline, repr=False)
    blanking: Blanking | None = field(default=None, repr=False)
    records: tuple[FrameRecord, ...] = field(default=(), repr=False)
    analysed_s: tuple[float, ...] = field(default=(), repr=False)
    learned_mm: dict[str, float] = field(default_factory=dict, repr=False)
    view_moves: tuple[ViewMove, ...] = field(default=(), repr=False)

    @property
    def withholds_pictures(self) -> bool:
        return self.blanking is not None and self.blanking.withholds_pictures

    def as_stored(self, detection: Detection) -> Detection:
        matrix, last_xy = np.array(self.to_stored), (self.source.width - 1, self.source.height - 1)
        moved = (np.rint(polygon @ matrix[:, :2].T + matrix[:, 2]) for polygon in detection.polygons)
        return replace(detection, polygons=tuple(polygon.clip(0, last_xy).astype(np.int32) for polygon in moved))
