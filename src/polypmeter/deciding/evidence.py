"""How strong the evidence of a polyp is, from all its tracklets. docs/method.md gives the formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from polypmeter.parameters import Parameters
from polypmeter.reasons import Reason, Rule
from polypmeter.tracking.tracklets import Tracklet


@dataclass(frozen=True, eq=False)
class Summary:
    """What `decide` needs of a tracklet, without its pictures. `pictures` has a row for each outline that is evidence:
    its confidence, and the seconds that it stands for. A still has none, and its own `confidence` decides."""

    number: int
    confidence: float
    first_s: float
    last_s: float
    outlines: Mapping[int, np.ndarray] = field(repr=False)  # By frame.
    appearance: np.ndarray = field(repr=False)
    pictures: Sequence[tuple[float, float]] = field(default=(), repr=False)
    thorough_confidence: float | None = None
    was_frozen: bool = False
    was_touched: bool = False
    apart_from: tuple[int, ...] = ()

    @classmethod
    def of(cls, tracklet: Tracklet) -> "Summary":
        frames = [outline.detection for outline in tracklet.outlines]
        return cls(
            tracklet.number,
            tracklet.confidence,
            frames[0].time_s,
            frames[-1].time_s,
            {seen.index: np.concatenate(seen.polygons) for seen in frames},
            np.array(tracklet.appearance),
            [(one.detection.confidence, one.counted_s) for one in tracklet.outlines if one.counted_s],
            tracklet.thorough_confidence,
            tracklet.was_frozen,
            any(keyframe.cues.contact for keyframe in tracklet.keyframes),
            tracklet.apart_from,
        )

    def has_telling_picture(self, min_confidence: float, parameters: Parameters) -> bool:
        """One with a clear outline, or a frozen one whose outline would count in a still."""
        least = min(min_confidence, parameters.clear_confidence) if self.was_frozen else parameters.clear_confidence
        return any(confidence >= least for confidence, _ in self.pictures)


def weighed(group: Sequence[Summary], min_confidence: float, parameters: Parameters) -> tuple[float, Reason]:
    """The confidence of the polyp that these tracklets are, and why it counts or does not."""
    pictures = sorted((picture for one in group for picture in one.pictures), reverse=True)
    if pictures:
        confidences, seconds = np.array(pictures).T
        clearness = np.minimum(confidences / parameters.clear_confidence, 1) ** parameters.faintness_power
        share = min(float(clearness @ seconds) / parameters.enough_s, 1)
        of_clearest_s = np.diff(np.cumsum(seconds).clip(max=parameters.enough_s), prepend=0)
        quick = float(np.average(confidences, weights=of_clearest_s))
        thorough = max(quick if one.thorough_confidence is None else one.thorough_confidence for one in group)
        level = quick - parameters.thorough_weight * max(quick - thorough, 0)
    else:
        share, quick = 1, max(one.confidence for one in group)
        level = quick
    confidence = round(share * level, 3)
    rule: Rule = "too_faint"
    if confidence >= min_confidence:
        rule = "confident"
    elif share * quick >= min_confidence:
        rule = "unconfirmed"
    elif pictures and quick * seconds.sum() / parameters.enough_s < min_confidence <= quick:
        rule = "only_frozen" if any(one.was_frozen for one in group) else "too_brief"
    return confidence, Reason(rule, confidence, min_confidence)


def listed_as_possible(
    confidences: Sequence[float], are_telling: Sequence[bool], duration_s: float, parameters: Parameters
) -> list[int]:
    """Which of these, by their places in falling order. The likely are listed, and those with a telling picture,
    however brief. The faintest are worth a reviewer's time in proportion to the recording's length."""
    allowed = max(parameters.fewest_possible, round(parameters.possible_a_minute * duration_s / 60))
    worth = [place for place, confidence in enumerate(confidences) if confidence >= parameters.possible_confidence]
    likely = max(parameters.likely_confidence, parameters.possible_confidence)
    first = [place for place, confidence in enumerate(confidences) if are_telling[place] or confidence >= likely]
    listed = first + [place for place in worth[:allowed] if place not in first]
    return sorted(listed[: parameters.most_possible])
