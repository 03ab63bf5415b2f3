"""The sizes of a polyp's keyframes to one size."""

from collections.abc import Sequence

import numpy as np

from polypmeter.runtime.records import Aggregation


def aggregate(sizes_mm: Sequence[float], qualities: Sequence[float], rule: Aggregation) -> float:
    """`percentile-75` is MPSE's (section 3.5). `top-3` is the geometric mean of the three best keyframes, and
    `weighted` that of all keyframes by their quality."""
    if rule in ("percentile-75", "median"):
        return float(np.percentile(sizes_mm, 50 if rule == "median" else 75))
    logs = np.log(sizes_mm)
    if rule == "top-3":
        return float(np.exp(logs[np.argsort(qualities)[-3:]].mean()))
    return float(np.exp(np.average(logs, weights=np.add(qualities, 1e-12))))


def spread(sizes_mm: Sequence[float]) -> float:
    """The standard deviation of their logarithms, from the quartiles, so that one bad outline does not count."""
    low, high = np.percentile(np.log(sizes_mm), [25, 75])
    return float(high - low) / 1.349
