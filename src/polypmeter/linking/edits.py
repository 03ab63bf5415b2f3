"""What a review says of one polyp, in the terms that `decide` takes."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from polypmeter.tracking.keyframes import Keyframe


@dataclass(frozen=True)
class TrackletPart:
    """Frames `first` to `last` of a tracklet."""

    tracklet: int
    first: int
    last: int

    def holds(self, index: int) -> bool:
        return self.first <= index <= self.last


@dataclass(frozen=True, eq=False)
class Edit:
    """One polyp. A merge has parts of several tracklets, each side of a split has part of one, and a polyp that the
    model missed has none.

    `drawn` has a keyframe for each outline that the reviewer drew, and `scaled` one for the frame in which they gave
    a distance or a reference. They may also give the instrument's width, or refuse it as a ruler.
    """

    parts: tuple[TrackletPart, ...] = ()
    drawn: tuple[Keyframe, ...] = ()
    scaled: Keyframe | None = None
    rejected: bool = False
    instrument_mm: float | None = None
    refuses_instrument: bool = False

    @classmethod
    def joining(cls, tracklets: Iterable[int]) -> "Edit":
        """Whole tracklets, by their numbers. Linking says what it has found in the same terms as a reviewer."""
        return cls(tuple(TrackletPart(number, 0, sys.maxsize) for number in tracklets))
