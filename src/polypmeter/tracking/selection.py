"""Which of a polyp's frames are kept as keyframes, and which keyframes decide its size.

Every rule is in seconds, so neither memory nor the result depends on the frame rate.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.tracklets import TrackedOutline, Tracklet

DECIDING_KEYFRAMES = 12
_SPARE_KEYFRAMES = 3
_SPREAD_KEYFRAMES = 6
_DOUBTFUL_KEYFRAMES = 2
_FEWEST_UNTOUCHED = 3
_STALKED_SHARE = 0.25
_RESTING_KEYFRAMES = 12
_APPROACH_KEYFRAMES, _APPROACHES, _APPROACH_S = 3, 2, 3.0
_SPACING_S = 0.2
_WHOLE_ENOUGH_S = 0.6


def rank(keyframe: Keyframe) -> tuple[bool, bool, bool, float, int]:
    return (
        keyframe.flaw is None,
        keyframe.cues.give_scale,
        keyframe.is_confirmed,
        keyframe.grade.quality,
        -keyframe.index,
    )


def deciding(keyframes: Iterable[Keyframe], outlines: Sequence[TrackedOutline]) -> list[Keyframe]:
    """Best first. Whole ones, unless the polyp was whole so briefly that those are likely parts of a cut polyp."""
    whole_s = sum(outline.usable_s for outline in outlines if not outline.is_cut)
    cut_s = sum(outline.usable_s for outline in outlines if outline.is_cut)
    whole, cut = _best_by_kind(_untouched(list(keyframes)))
    if whole and whole_s + 1e-6 >= min(_WHOLE_ENOUGH_S, cut_s):
        return whole
    return cut or whole


def _untouched(keyframes: list[Keyframe]) -> list[Keyframe]:
    """Those from before an instrument came to rest at the polyp, if they are enough: it lifts, squeezes and cuts."""
    touched = min((keyframe.index for keyframe in keyframes if keyframe.cues.contact == "resting"), default=None)
    if touched is None:
        return keyframes
    before = [keyframe for keyframe in keyframes if keyframe.index < touched]
    return before if _are_enough(before) else keyframes


def _are_enough(keyframes: Iterable[Keyframe]) -> bool:
    return sum(not (keyframe.flaw or keyframe.grade.is_cut) for keyframe in keyframes) >= _FEWEST_UNTOUCHED


def showing_the_head(keyframes: Sequence[Keyframe]) -> Sequence[Keyframe]:
    """If a stalk is plain in some of a polyp's outlines, the others may hold it too, where it cannot be cut off."""
    stalked = [keyframe for keyframe in keyframes if keyframe.neck]
    return stalked if len(stalked) >= max(2, _STALKED_SHARE * len(keyframes)) else keyframes


def thinned(tracklet: Tracklet) -> Tracklet:
    """For a doubtful tracklet. They outnumber the polyps, and would take most of the room."""
    best = deciding(tracklet.keyframes, tracklet.outlines)[:_DOUBTFUL_KEYFRAMES]
    return replace(tracklet, keyframes=tuple(sorted(best, key=lambda keyframe: keyframe.index)))


class _Spread:
    """At most so many keyframes, from across all the time that they have come for."""

    def __init__(self, most: int, stretch_s: float) -> None:
        self.keyframes: list[Keyframe] = []
        self._most, self._stretch_s = most, stretch_s
        self._first_s: float | None = None

    def add(self, keyframe: Keyframe) -> None:
        if self._first_s is None:
            self._first_s = keyframe.detection.time_s
        candidates = [*self.keyframes, keyframe]
        while len(best := _best_by_time(candidates, self._stretch_s, self._first_s)) > self._most:
            self._stretch_s *= 2
        self.keyframes = list(best.values())


class KeyframeSelector:
    """Holds a growing tracklet's best keyframes, and a few from across its length: a split needs those, and they
    show a wrong join. It also holds some in which an instrument rests at the polyp, and the best views just before."""

    def __init__(self) -> None:
        self._best: list[Keyframe] = []
        self._spread = _Spread(_SPREAD_KEYFRAMES, 2 * _SPACING_S)
        self._resting = _Spread(_RESTING_KEYFRAMES, _SPACING_S)
        self._recent: list[Keyframe] = []
        self._approaches: list[Keyframe] = []

    def add(self, keyframe: Keyframe) -> None:
        self._spread.add(keyframe)
        if keyframe.cues.contact == "resting":
            self._add_resting(keyframe)
        else:
            recent = [one for one in self._recent if keyframe.detection.time_s - one.detection.time_s < _APPROACH_S]
            self._recent = list(_best_by_time([*recent, keyframe], 2 * _SPACING_S).values())
        if not (self._resting.keyframes and _are_enough(self._best)):
            whole, cut = _best_by_kind([*self._best, keyframe])
            self._best = whole + cut

    def keyframes(self, outlines: Sequence[TrackedOutline]) -> tuple[Keyframe, ...]:
        """In order of time."""
        chosen = deciding(self._best, outlines)
        spare = [keyframe for keyframe in self._best if keyframe not in chosen][:_SPARE_KEYFRAMES]
        kept = {*chosen, *spare, *self._spread.keyframes, *self._resting.keyframes, *self._approaches}
        return tuple(sorted(kept, key=lambda keyframe: keyframe.index))

    def _add_resting(self, keyframe: Keyframe) -> None:
        self._resting.add(keyframe)
        if len(self._approaches) < _APPROACHES * _APPROACH_KEYFRAMES:
            self._approaches += _best_by_kind(self._recent)[0][:_APPROACH_KEYFRAMES]
        self._recent = []


def _best_by_kind(keyframes: Iterable[Keyframe]) -> tuple[list[Keyframe], list[Keyframe]]:
    """The whole ones and the cut ones, each best first."""
    kinds: tuple[list[Keyframe], list[Keyframe]] = [], []
    for keyframe in keyframes:
        kinds[keyframe.grade.is_cut].append(keyframe)
    whole, cut = (sorted(_best_by_time(kind, _SPACING_S).values(), key=rank, reverse=True) for kind in kinds)
    return whole[:DECIDING_KEYFRAMES], cut[:DECIDING_KEYFRAMES]


def _best_by_time(keyframes: Iterable[Keyframe], stretch_s: float, start_s: float = 0) -> dict[int, Keyframe]:
    """The best of each stretch of time."""
    return {int((one.detection.time_s - start_s) / stretch_s + 1e-3): one for one in sorted(keyframes, key=rank)}
