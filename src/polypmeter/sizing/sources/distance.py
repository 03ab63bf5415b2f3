"""The distance from the lens to the polyp's surface, at the middle of its outline."""

from polypmeter.sizing import geometry
from polypmeter.sizing.source import Measured, Source, Tools, placed_lens, through_lens
from polypmeter.tracking.keyframes import Keyframe

# A polyp's outline lies behind its summit by about this share of its size: none if flat, a half for a ball.
_DOME = 0.3


def measure(keyframe: Keyframe, tools: Tools) -> Measured | None:
    if (distance_mm := keyframe.cues.distance_mm) is None:
        return None
    mask, placed = keyframe.head(), placed_lens(keyframe, tools.lens)
    return through_lens(lambda lens: distance_mm * geometry.set_back(geometry.flat_span(mask, lens), _DOME), placed)


SOURCE = Source(name="distance", trust=20, words="A distance that you gave.", measure=measure)
