"""Times things in turns, so that whatever else the machine does slows them all alike."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

K = TypeVar("K")
_TURN_CALLS = 5
_SETTLING_S = 0.03


def interleaved_ms(calls: Mapping[K, Callable[[], object]], rounds: int) -> dict[K, np.ndarray]:
    """A turn waits for the last one's threads to stop spinning. Its first call, on a cold cache, is not counted."""
    times_ms: dict[K, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key, call in calls.items():
            time.sleep(_SETTLING_S)
            call()
            for _ in range(_TURN_CALLS):
                began = time.perf_counter()
                call()
                times_ms[key].append(1000 * (time.perf_counter() - began))
    return {key: np.array(times) for key, times in times_ms.items()}
