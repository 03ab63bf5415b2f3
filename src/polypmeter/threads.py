"""How many threads this process gives to inference, decoding and OpenCV."""

import os

import cv2

_limit: int | None = None


def cores() -> int:
    """Those that this process may run on, which in a container or a cluster's job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    return _limit or cores()


def limit_threads(count: int) -> None:
    """For a process that shares the cores with others. It holds for models and recordings opened afterwards."""
    global _limit
    _limit = count
    cv2.setNumThreads(count)
