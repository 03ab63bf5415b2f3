"""Any frame of a recording, by its number."""

from bisect import bisect_right
from collections.abc import Generator

from polypmeter.errors import InputError
from polypmeter.media.recording import NO_ENTRY, Picture, Recording, Timeline
from polypmeter.results import Frame

_KEPT_PIXELS = 70_000_000
_NEAR_FRAMES = 8


class FrameReader:
    """Numbers are those of the pass that made the timeline. The latest pictures are kept, so that stepping back is
    as quick as stepping on. It serves one thread at a time."""

    def __init__(self, recording: Recording, timeline: Timeline) -> None:
        self.recording, self.timeline = recording, timeline
        self._entries = [index for index, entry in enumerate(timeline.entries) if entry != NO_ENTRY]
        self._pictures: Generator[Picture] | None = None
        self._next = 0
        self._kept: dict[int, Picture] = {}

    def entry_before(self, index: int) -> int:
        """The frame at or before this one that is quickest to read."""
        place = bisect_right(self._entries, index)
        return self._entries[place - 1] if place else index

    def frame(self, index: int) -> Frame:
        if index not in self._kept and 0 <= index < len(self.timeline.times_s):
            goes_on = self._next <= index and self.entry_before(index) <= self._next + _NEAR_FRAMES
            if self._pictures is None or not goes_on:
                self.close()
                self._pictures = self.recording.pictures_from(index, self.timeline)
            for picture in self._pictures:
                self._keep(picture)
                if picture.index >= index:
                    break
        if index not in self._kept:
            self.close()
            raise InputError(self.recording.path, f"frame {index} cannot be read")
        return self._kept[index].frame()

    def close(self) -> None:
        if self._pictures:
            self._pictures.close()
        self._pictures = None

    def _keep(self, picture: Picture) -> None:
        self._kept.pop(picture.index, None)
        self._kept[picture.index], self._next = picture, picture.index + 1
        if len(self._kept) > max(1, _KEPT_PIXELS // (self.recording.width * self.recording.height)):
            del self._kept[next(iter(self._kept))]
