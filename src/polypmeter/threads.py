"""How many threads this process gives to inference and decoding."""

import os

import cv2

_limit: int | None = None


def cores() -> int:
    """Those that this process may run on, which in a container or a cluster's job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    return _limit or cores()


def limit_threads(count: int) -> None:
    """For a process of our own. It holds for models and recordings opened afterwards."""
    global _limit
    _limit = count
    cv2.setNumThreads(1)  # Its pictures are small, and its idle threads spin on the cores that the others need.
