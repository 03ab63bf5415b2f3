"""Why `decide` chose as it did. `reports/reason_wording.py` has the words for each rule."""

from dataclasses import dataclass
from typing import Literal

# Results and reviews store these, so a rule that is retired stays in the list.
Rule = Literal[
    # Whether a polyp counts.
    "confident", "too_faint", "too_brief", "unconfirmed", "only_frozen",
    # Whether two are one.
    "joined", "unlike", "seen_together", "rival", "fits_two", "sizes_differ", "lay_apart", "removed",
    "notes_differ", "classes_differ", "said_same", "said_apart",
    # Which frames give a size.
    "used", "outranked", "cut", "whole_too_briefly", "touched", "tiny", "blurred", "stalk_hidden", "without_scale",
    "redrawn", "bounding",
    # What else moves it, or its interval.
    "pieces", "bounded", "fills_view", "unsure_outline", "ruler_contradicted",
    # Which source gives its scale.
    "scale", "not_given", "no_contact", "contacts_disagree", "implausible_ruler", "cut_at_contact", "refused_ruler",
    "contact_unproven",
    # What became of a moment.
    "outside", "left_out", "not_sampled", "not_recorded", "frozen", "nothing_outlined", "faint_outline", "flicker",
    "passed_over", "part_of", "part_of_possible",
]  # fmt: skip


@dataclass(frozen=True)
class Reason:
    """A rule, with the `figure` that it held against its `limit`. It may be about an `other` tracklet or polyp, by its
    number, about the frame at `time_s`, or about a scale `source`."""

    rule: Rule
    figure: float | None = None
    limit: float | None = None
    other: int | None = None
    time_s: float | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        for name in ("figure", "limit", "time_s"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, round(float(value), 3))


@dataclass(frozen=True)
class TrackletOutcome:
    """What became of a tracklet before any review: the id of the `polyp` or the `possible` one that it is part of,
    and why."""

    number: int
    first_s: float
    last_s: float
    polyp: int | None
    reasons: tuple[Reason, ...]
    possible: int | None = None
