"""Which frames of a recording are worth the network's time."""

import math
from enum import Enum, auto

from polypmeter.media.skipping import slot_of

FOLLOW_FPS = 10
OUTLINE_FPS = 5
HOLD_S = 0.19
"""While a polyp is followed, its next outline comes within this time, unless the video itself is slower."""

_OUTLINE_SLOTS = FOLLOW_FPS // OUTLINE_FPS
_SEARCH_SLOTS = 2 * _OUTLINE_SLOTS


class Role(Enum):
    SEARCH = auto()
    """It is always outlined."""
    SPARE = auto()
    """It is outlined if there is an outline near it in time. So whatever shows in two frames running is found."""
    CARRY = auto()
    """Motion carries outlines to it."""


class Sampler:
    """Takes the first frame of each tenth of a second. Roles go by time alone, so searching need not wait for
    tracking, and the result does not depend on which is faster."""

    def __init__(self) -> None:
        self._taken = self._outlined = self._searched = -math.inf

    def role(self, time_s: float, is_due: bool = False) -> Role | None:
        """Ask for every frame, in order. One that `is_due` is searched, whenever it comes."""
        slot = slot_of(time_s, FOLLOW_FPS)
        if slot == self._taken and not is_due:
            return None
        self._taken = slot
        if is_due or slot - self._searched >= _SEARCH_SLOTS:
            self._outlined = self._searched = slot
            return Role.SEARCH
        if slot - self._outlined >= _OUTLINE_SLOTS:
            self._outlined = slot
            return Role.SPARE
        return Role.CARRY
