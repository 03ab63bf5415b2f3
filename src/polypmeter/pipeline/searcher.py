"""The small network searches, so that the large one need only look where there is cause."""

import cv2
import numpy as np

from polypmeter.detection.freezing import shows_same_picture
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import resize, thumbnail
from polypmeter.pipeline.gate import SampledFrame
from polypmeter.pipeline.observations import FrameRecord
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.outlining import OutlinedFrame

SEARCHER_MODEL, _ITS_TEACHER = "depthpolyp", "accurate"
# The searcher's highest probability, from which the segmenter looks. Just after it has looked and seen nothing, the
# searcher mostly sees the same fold again. A polyp that shows for long enough to count is in the next frame too.
_CAUSE, _CAUSE_AGAIN, _AGAIN_S = 0.45, 0.85, 0.5
_LOOK_EVERY_S = 1.99  # Whatever the searcher says, so that what it is blind to is still met.
_RED_OUT_LEVELS = 8  # Between neighbours. Every tuning frame with a polyp has steps of over 25.


def is_searched(options: Options) -> bool:
    """The searcher has learned what its teacher knows, and would hide what any other model knows besides."""
    return options.model == _ITS_TEACHER and not options.every_frame and options.depth is None


class Searcher:
    """Serves one recording."""

    def __init__(self, device: str, thread_count: int) -> None:
        self._network = Segmenter(SEARCHER_MODEL, device, thread_count)
        self._last: tuple[np.ndarray, float] | None = None

    def passes_over(self, sampled: SampledFrame, before: OutlinedFrame | None) -> FrameRecord | None:
        """The frame's record, unless the segmenter is to look at it. `before` is the last that it did look at."""
        time_s = sampled.frame.time_s
        if sampled.view is None or before is None or before.regions or time_s - before.frame.time_s >= _LOOK_EVERY_S:
            return None
        view_rgb = sampled.view.cut_out_reduced(sampled.frame.rgb)
        if shows_same_picture(view_rgb, before.view_rgb):  # The segmenter's answer is there already.
            return None
        frozen = self._last if self._last and shows_same_picture(view_rgb, self._last[0]) else None
        _, peak = self._last = frozen or (view_rgb, self._peak(view_rgb))
        cause = _CAUSE_AGAIN if time_s - before.frame.time_s < _AGAIN_S else _CAUSE
        return None if peak >= cause else FrameRecord(time_s, frozen is not None, peak, cause, (), is_passed_over=True)

    def _peak(self, view_rgb: np.ndarray) -> float:
        square = thumbnail(view_rgb, self._network.record.input_px, self._network.record.input_px)
        return 0.0 if is_red_out(square) else round(float(self._network.run(square).probability.max()), 3)


def is_red_out(view_rgb: np.ndarray) -> bool:
    """Whether the lens lies on the wall, so that nothing in the view has an edge."""
    red, green, _ = cv2.split(resize(view_rgb, 112, 112))
    inside = cv2.erode(red, np.ones((9, 9), np.uint8), borderValue=0) > 0
    steps = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return bool(steps[inside].max(initial=0) <= _RED_OUT_LEVELS)
