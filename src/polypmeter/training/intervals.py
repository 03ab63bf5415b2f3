"""Intervals from errors on held-out polyps (split conformal prediction, on the logarithm of size)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from polypmeter.datasets.size_labels import SizeLabel
from polypmeter.results import ScaleSource
from polypmeter.runtime.records import Interval
from polypmeter.sizing.sizer import aggregate

_MISSED_EACH_SIDE = 0.05
_POINTS_IN_A_CLASS = 9


@dataclass(frozen=True)
class Estimate:
    polyp: str
    size_mm: float
    label: SizeLabel


def by_polyp(estimates: Sequence[Estimate], source: ScaleSource) -> list[Estimate]:
    """One estimate a polyp, aggregated over its views as in a video."""
    views: dict[str, list[Estimate]] = {}
    for estimate in estimates:
        views.setdefault(estimate.polyp, []).append(estimate)
    return [Estimate(name, aggregate([e.size_mm for e in seen], source), seen[0].label) for name, seen in views.items()]


def true_over_estimated(estimates: Sequence[Estimate]) -> np.ndarray:
    """(N, K) ratios. A class's truth is spread evenly over it, which widens an interval rather than flatters it."""
    shares = (np.arange(_POINTS_IN_A_CLASS) + 0.5) / _POINTS_IN_A_CLASS
    return np.array([e.label.low_mm * (e.label.high_mm / e.label.low_mm) ** shares / e.size_mm for e in estimates])


def fit_interval(data_sets: Iterable[Sequence[Estimate]], source: ScaleSource, calibrated_on: str) -> Interval:
    """Wide enough for each data set on its own, for single views and whole polyps alike. It holds the estimate."""
    low = high = 1.0
    for estimates in data_sets:
        polyps = by_polyp(estimates, source)
        # Polyps, not their views, are the independent draws that the finite-sample correction counts.
        tail = np.floor(_MISSED_EACH_SIDE * (len(polyps) + 1)) / (len(polyps) + 1)
        for ratios in map(true_over_estimated, (estimates, polyps)):
            low = min(low, float(np.quantile(ratios, tail, method="weibull")))
            high = max(high, float(np.quantile(ratios, 1 - tail, method="weibull")))
    return Interval(low_factor=low, high_factor=high, calibrated_on=calibrated_on)


def coverage(estimates: Sequence[Estimate], interval: Interval) -> float:
    ratios = true_over_estimated(estimates)
    return float(((ratios >= interval.low_factor) & (ratios <= interval.high_factor)).mean())
