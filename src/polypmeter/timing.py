"""Times things in turns, so that whatever else the machine does slows them all alike."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

K = TypeVar("K")
_TURN_CALLS = 5
_GLANCE_S = 0.01
_MOST_GLANCES = 100


def interleaved_ms(calls: Mapping[K, Callable[[], object]], rounds: int) -> dict[K, np.ndarray]:
    """A turn waits for the last one's threads to stop spinning. Its first call, on a cold cache, is not counted."""
    times_ms: dict[K, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key, call in calls.items():
            _wait_until_idle()
            call()
            for _ in range(_TURN_CALLS):
                began = time.perf_counter()
                call()
                times_ms[key].append(1000 * (time.perf_counter() - began))
    return {key: np.array(times) for key, times in times_ms.items()}


def _wait_until_idle() -> None:
    for _ in range(_MOST_GLANCES):
        used_s = time.process_time()
        time.sleep(_GLANCE_S)
        if time.process_time() - used_s < _GLANCE_S / 4:
            return
