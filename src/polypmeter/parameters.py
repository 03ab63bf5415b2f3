"""The figures that `decide` weighs evidence by. docs/method.md says how they were chosen, and `evaluate --sweep`
tries others."""

import math
from dataclasses import dataclass

from polypmeter.errors import UsageError

_NEVER_ZERO = "enough_s", "clear_confidence", "most_keyframes", "enough_keyframes", "agreeing_ratio", "reach_radii"


@dataclass(frozen=True)
class Parameters:
    # How much evidence a polyp has. A picture under `clear_confidence` counts less, by this power of their ratio.
    enough_s: float = 1.0
    clear_confidence: float = 0.92
    faintness_power: float = 7.0
    thorough_weight: float = 0.5  # Where the thorough pass doubts it, the confidence falls by this share of the gap.

    # What does not count is listed as possible: all that is likely or clear, and more for a longer recording.
    likely_confidence: float = 0.5
    possible_confidence: float = 0.1
    possible_a_minute: float = 3.0
    fewest_possible: int = 2
    most_possible: int = 20

    # Which tracklets are one polyp. A likeness is the dot product of two appearances, at most 1.
    offered_likeness: float = 0.3  # Too little to join two polyps, but enough to ask a reviewer.
    offered_soon_likeness: float = 0.2  # The same, within `soon_s`.
    # For two that count by themselves. As the gap between them grows to `soon_s`, it rises to `later_likeness`.
    soon_likeness: float = 0.45
    soon_s: float = 5.0
    later_likeness: float = 0.65  # However far apart, also in two recordings.
    rival_margin: float = 0.05
    removed_s: float = 30.0  # A polyp that an instrument touched, and that is then unseen for so long, is gone.
    # A snare's wire parts an outline for at most this share of its frames, and by this share of its span.
    parted_share: float = 0.25
    parted_gap: float = 0.15  # In the training resections, 95% of parted masks have a smaller one.

    # Which keyframes decide a size.
    most_keyframes: int = 12
    enough_keyframes: int = 3  # So many from before an instrument came decide alone.
    whole_enough_s: float = 0.6
    stalked_share: float = 0.25

    # How other evidence moves a size. A width is an outline's, in heights of the view.
    unlike_area_ratio: float = 2.0  # An outline so many times as large as the deciding ones bounds their size.
    overruling_share: float = 0.25  # Of a polyp's time on screen.
    usual_view_mm: float = 32.0  # What a width of 1 measures from a usual distance. A learned interval reaches that.
    near_view_mm: float = 14.0  # The same from near by. A learned size is at least that times the root of its width,
    filling_width: float = 0.3  # in part from this width on,
    full_width: float = 0.4  # and wholly from this one.
    sure_confidence: float = 0.93
    unsure_growth: float = 2.4  # In log size, for each unit of confidence below that.

    # Whether an instrument is a ruler. The two ratios are to the learned size; the upper one holds for a tip that is
    # not seen to touch.
    uses_instruments: bool = True
    roughest_side: float = 0.2  # A tube's sides stray from a straight line by less than this share of its radius.
    reach_radii: float = 3.0  # Jaws or a loop may reach so far beyond the tip.
    nearest_contact_mm: float = 3.0  # From the lens, by the usual width.
    farthest_contact_mm: float = 60.0
    fewest_contacts: int = 2
    most_contacts: int = 4
    agreeing_ratio: float = 1.2
    least_sway: float = 0.005  # Of the polyp in the picture, in heights of the view,
    most_slip_share: float = 0.5  # of which a tip that touches it misses at most this share.
    least_ruler_ratio: float = 0.4
    most_ruler_ratio: float = 3.0
    # Nine times in ten, the truth lies within this share: of the usual width, a given one, and a stalked head's size.
    usual_width_tolerance: float = 0.1
    given_width_tolerance: float = 0.03
    stalk_tolerance: float = 0.3
    background_ratio: float = 5.0  # The farthest tissue in view lies so many times as far off as a tip at a stalk.

    # In a given depth map, neighbouring pixels lie on one surface if their ranges differ by less than this share of
    # the size.
    surface_step_share: float = 0.15

    # How far a polyp's outline lies behind what gives its scale, as a share of its size: none if flat, half for a ball.
    behind_summit: float = 0.3  # Also behind a given sheath, which may lie alongside.
    behind_reference: float = 0.2  # An object held against a polyp lies between its summit and its outline.
    behind_resting_tip: float = 0.45  # It has met the near side.

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < math.inf or (name in _NEVER_ZERO and not value):
                raise UsageError(f"{name} must be {'above 0' if name in _NEVER_ZERO else '0 or more'}, not {value}")


DEFAULTS = Parameters()
