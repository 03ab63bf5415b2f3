"""A tracklet: the outlines that the tracker joined without a break, and their keyframes."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from polypmeter.results import Detection
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.motion import Zoom
from polypmeter.tracking.tracker import LONGEST_FRAME_S

_IN_MEMORY_BYTES = 8 * 2**20


@dataclass(frozen=True, eq=False)
class TrackedOutline:
    """`usable_s` is the time that its frame stands for, or 0 if the polyp is too small or too blurred to size there.
    `counted_s` is the time that it stands for as evidence: 0 if it is carried, or if the picture is frozen."""

    detection: Detection
    is_cut: bool
    usable_s: float
    zoom: Zoom | None = None
    counted_s: float = 0.0

    @classmethod
    def of(cls, keyframe: Keyframe, interval_s: float, zoom: Zoom | None = None) -> "TrackedOutline":
        usable_s = interval_s if keyframe.flaw is None else 0.0
        return cls(keyframe.detection, keyframe.grade.is_cut, usable_s, zoom, min(interval_s, LONGEST_FRAME_S))


@dataclass(frozen=True, eq=False)
class Tracklet:
    """Outlines and keyframes are in order of time, and in pixels of the upright frame. `appearance` is a vector that
    is alike for one polyp. `confidence` is the lower of `quick_confidence`, which is its best second's, and
    `thorough_confidence`; before the thorough pass, those two are None.

    It stood in a frozen picture for `frozen_s`. When it began, the tracklets `apart_from` lay elsewhere in the scene.
    """

    number: int
    confidence: float
    outlines: tuple[TrackedOutline, ...] = field(repr=False)
    keyframes: tuple[Keyframe, ...] = field(repr=False)
    appearance: tuple[float, ...] = ()
    quick_confidence: float | None = None
    thorough_confidence: float | None = None
    frozen_s: float = 0.0
    apart_from: tuple[int, ...] = ()

    @property
    def was_frozen(self) -> bool:
        """Endoscopists freeze the picture to photograph what they have found."""
        return self.frozen_s > 0


class TrackletSpool(Mapping[int, Tracklet]):
    """Tracklets by number. Beyond a few, they wait in a nameless temporary file, so that memory does not grow with
    the number of polyps. Each reading gives a new copy."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - It is closed with the spool.
        weakref.finalize(self, self._file.close)
        self._offsets: dict[int, int] = {}
        self._lock = threading.Lock()

    def add(self, tracklet: Tracklet) -> None:
        with self._lock:
            self._offsets[tracklet.number] = self._file.seek(0, 2)
            pickle.dump(tracklet, self._file)

    def __getitem__(self, number: int) -> Tracklet:
        with self._lock:
            self._file.seek(self._offsets[number])
            return pickle.load(self._file)

    def __contains__(self, number: object) -> bool:
        return number in self._offsets

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._offsets))

    def __len__(self) -> int:
        return len(self._offsets)
