"""A polyp's views to one size with its interval."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polypmeter.results import ScaleSource, Size
from polypmeter.runtime.model_file import open_model
from polypmeter.runtime.records import SizeRecord
from polypmeter.sizing.views import PolypView

DEFAULT_SIZE_MODEL = "mpse"
_MOST_TRUSTED_FIRST: tuple[ScaleSource, ...] = ("depth", "reference", "distance")


def aggregate(sizes_mm: Sequence[float], source: ScaleSource) -> float:
    """MPSE's 75th percentile for learned sizes (section 3.5); the median where the scale is known."""
    return float(np.percentile(sizes_mm, 75 if source == "learned" else 50))


class Sizer:
    def __init__(self, size_model: str | Path | None = None) -> None:
        self._session, self.record = open_model(size_model or DEFAULT_SIZE_MODEL, SizeRecord)

    def size(self, views: Sequence[PolypView]) -> tuple[Size | None, str | None]:
        """The size or, failing that, the reason."""
        usable = [view for view in views if view.flaw is None]
        if not usable:
            return None, f"{views[0].flaw} in every view"
        for source in _MOST_TRUSTED_FIRST:
            if chosen := [view for view in usable if view.measured and view.measured[0] == source]:
                sizes_mm = [view.measured[1] for view in chosen if view.measured]
                break
        else:
            source, chosen, sizes_mm = "learned", usable, [self._learned_mm(view) for view in usable]
        size_mm = aggregate(sizes_mm, source)
        # A size model calibrated without depth maps knows the errors of its own answers alone.
        interval = self.record.intervals.get(source) or Sizer().record.intervals[source]
        low_mm = math.floor(10 * size_mm * interval.low_factor) / 10
        high_mm = None if all(view.is_cut for view in chosen) else math.ceil(10 * size_mm * interval.high_factor) / 10
        return Size(round(size_mm, 1), low_mm, high_mm, source, interval.calibrated_on), None

    def _learned_mm(self, view: PolypView) -> float:
        inputs = {name: value[None] for name, value in view.inputs(self.record.input_px)._asdict().items()}
        return math.exp(self._session.run(["log_mm"], inputs)[0].item())
