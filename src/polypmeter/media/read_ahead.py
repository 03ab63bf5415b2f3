"""Runs a generator in a thread of its own, a little ahead of whoever reads."""

import contextlib
import os
import sys
import threading
from collections.abc import Generator
from queue import Queue
from typing import TypeVar

from polypmeter.media.recording import Recording

T = TypeVar("T")
_AHEAD_PIXELS = 17_000_000
_MOST_AHEAD = 16


def read_ahead(items: Generator[T], recording: Recording, frames: int = 1, niceness: int = 0) -> Generator[T]:
    """The items, each of which holds so many `frames` of the recording, and their errors, as if read here. Close it
    if you stop early. With a `niceness`, the thread gives way to the others."""
    try:
        first = next(items)
    except StopIteration:
        return
    room = max(1, min(_MOST_AHEAD, _AHEAD_PIXELS // (recording.width * recording.height)) // frames)
    queue: Queue[tuple[T] | BaseException | None] = Queue(room)
    stop = threading.Event()

    def produce() -> None:
        last: BaseException | None = None
        try:
            if sys.platform == "linux":  # Elsewhere this would hold for the whole process.
                os.nice(niceness)
            with contextlib.closing(items):
                for item in items:
                    if stop.is_set():
                        break
                    queue.put((item,))
        except BaseException as error:
            last = error
        queue.put(last)

    threading.Thread(target=produce, name="reading ahead", daemon=True).start()
    taken: tuple[T] | BaseException | None = (first,)
    del first
    try:
        while isinstance(taken, tuple):
            yield taken[0]
            taken = queue.get()
    finally:
        stop.set()
        while isinstance(taken, tuple):
            taken = queue.get()
    if taken:
        raise taken
