"""The reasons that `decide` gives, in a clinician's words."""

from collections.abc import Sequence

from polypmeter.deciding.findings import Elsewhere, Finding
from polypmeter.reasons import Reason, Rule, TrackletOutcome
from polypmeter.reports.wording import clock
from polypmeter.results import Analysis, Polyp
from polypmeter.sizing.sources import sources

_SCORE = "its confidence is {figure:g}, and {limit:g} is needed"
_LIKENESS = "their likeness is {figure:.2f}, and {limit:g} is needed"
RULE_WORDS: dict[Rule, str] = {
    "confident": f"Seen clearly enough: {_SCORE}.",
    "too_faint": f"Too faint: {_SCORE}.",
    "too_brief": f"Too brief: it was outlined in too few pictures, so {_SCORE}.",
    "only_frozen": f"Seen in a frozen picture, which counts once, and in too few others: {_SCORE}.",
    "unconfirmed": f"Too faint on a second, closer look: {_SCORE}.",
    "joined": f"Joined to {{other}}: {_LIKENESS}.",
    "unlike": f"Not joined to {{other}}: {_LIKENESS}.",
    "seen_together": "Not joined to {other}: the two were on screen together.",
    "lay_apart": "Not joined to {other}: with the scene in sight all the while, the two lay in different places.",
    "removed": "Not joined to {other}: an instrument had reached the earlier one, and {figure:.0f} s lie between them.",
    "rival": "Not joined to {other}: a neighbouring polyp is about as alike, {figure:.2f} against {limit:.2f} at most.",
    "fits_two": "Not joined to {other}: their likeness is {figure:.2f}, but another polyp would fit too.",
    "sizes_differ": "Not joined to {other}: one is at least {figure:g} mm, and the other at most {limit:g} mm.",
    "notes_differ": "Not joined to {other}: what was typed about them differs.",
    "classes_differ": "Not joined to {other}: as reviewed, they differ in size class, at {figure:g} and {limit:g} mm.",
    "said_same": "Joined to {other}, as a reviewer said.",
    "said_apart": "Not joined to {other}, as a reviewer said.",
    "used": "Frames used, with their sizes before correction",
    "outranked": "Passed over for sharper, larger or better lit frames",
    "cut": "Passed over, since the picture's edge cuts the polyp",
    "whole_too_briefly": "Passed over, since it looked whole for only {figure:.1f} s, and {limit:.1f} s is needed",
    "touched": "Passed over, since an instrument had reached the polyp",
    "tiny": "Passed over as only a few pixels across",
    "blurred": "Passed over as blurred",
    "stalk_hidden": "Passed over, since head and stalk cannot be told apart",
    "without_scale": "Passed over, since the scale does not reach these frames",
    "redrawn": "A reviewer's outline outweighs the model's: the size is from the {figure:g} drawn.",
    "bounding": "Frames that show it to be at least so large, before correction",
    "pieces": "The clearest outlines seem to be pieces: they allow {limit:.1f} mm, and others show {figure:.1f}.",
    "bounded": "Other frames show {figure:.1f} mm, more than the {limit:.1f} of the clearest, and count too.",
    "fills_view": "Raised from {figure:.1f} to {limit:.1f} mm, since it looks large in the picture.",
    "unsure_outline": "It may be larger than outlined: its mean probability is {figure:.2f}, under {limit:g}.",
    "ruler_contradicted": "The instrument gives {figure:.1f} mm and the picture {limit:.1f}: the interval covers both.",
    "scale": "Scale: {source_words}",
    "not_given": "No scale from a {source}: none was given.",
    "no_contact": "No scale from an instrument: it must rest at the polyp in {limit:g} frames, and did in {figure:g}.",
    "contacts_disagree": "No scale from the instrument: no {limit:g} of its {figure:g} frames of contact agree.",
    "implausible_ruler": "No scale from the instrument: it gives {figure:.2f} times the learned size, past {limit:g}.",
    "cut_at_contact": "No scale from the instrument: no whole view of the polyp goes with its contact.",
    "contact_unproven": "No scale from the instrument: its tip is not seen to move with the polyp, and may hover.",
    "refused_ruler": "No scale from the instrument: a reviewer refused it.",
    "outside": "Outside the body or without a picture, so nothing was looked for.",
    "left_out": "Not in the part that was analysed.",
    "not_sampled": "This frame was not sampled. The nearest that was is at {time}.",
    "not_recorded": "No polyp is outlined here. Analyse the recording again to learn why: that was not stored.",
    "frozen": "The picture was frozen.",
    "nothing_outlined": "Nothing outlined: the highest probability is {figure:.2f}, and {limit:g} is needed.",
    "passed_over": "Passed over: the searcher's highest probability is {figure:.2f}, and {limit:g} is needed.",
    "faint_outline": "Too faint: a spot reaches a probability of {figure:.2f}, but is small or faint as a whole.",
    "flicker": "Too brief: something was outlined, but it did not last in the view, and was not kept.",
    "part_of": "Part of polyp {number}.",
    "part_of_possible": "Part of possible polyp {number}, which is not counted.",
}


def reason_words(reason: Reason, other: str | None = None) -> str:
    """`other` names what it is about, in place of a bare tracklet's number."""
    source = sources().get(reason.source or "")
    named = {"number": reason.other, "other": other or f"tracklet {reason.other}", "time": clock(reason.time_s or 0)}
    named |= {"source": "depth map" if reason.source == "depth" else reason.source}
    return RULE_WORDS[reason.rule].format_map(vars(reason) | named | {"source_words": source and source.words})


def not_counted_words(polyp: Polyp | None) -> str:
    return reason_words(polyp.not_counted) if polyp and polyp.not_counted else "An earlier analysis offered it."


def elsewhere_words(other: Elsewhere) -> str:
    return reason_words(other.reason, f"polyp {other.number} of {other.recording}")


def moment_words(reason: Reason) -> str:
    """A tracklet is named, or its reason would seem to be about a polyp in the same picture."""
    if reason.other is None or reason.rule in ("part_of", "part_of_possible"):
        return reason_words(reason)
    return f"The model did not count tracklet {reason.other}. {reason_words(reason)}"


def tracklet_line(tracklet: TrackletOutcome, analysis: Analysis) -> str:
    outcome = f"part of polyp {tracklet.polyp}" if tracklet.polyp else "not counted"
    outcome = f"part of possible polyp {tracklet.possible}" if tracklet.possible else outcome
    times = f"{clock(tracklet.first_s)} to {clock(tracklet.last_s)}"
    of_other_polyps: dict[int | None, str] = {
        one.number: f"tracklet {one.number} of polyp {one.polyp}"
        for one in analysis.tracklets
        if one.polyp not in (None, tracklet.polyp)
    }
    reasons = (reason_words(one, of_other_polyps.get(one.other)) for one in tracklet.reasons)
    return f"Tracklet {tracklet.number}, {times}, {outcome}. {' '.join(reasons)}"


def identity_lines(finding: Finding, analysis: Analysis) -> list[str]:
    """How the model came to this polyp, and what it is to those of other recordings."""
    own = [one for one in analysis.tracklets if finding.polyp and finding.polyp.id in (one.polyp, one.possible)]
    when = "Before the review: " if finding.event else ""
    return [*(when + tracklet_line(one, analysis) for one in own), *map(elsewhere_words, finding.elsewhere)]


def size_lines(reasons: Sequence[Reason]) -> list[str]:
    """The frames of one rule share a line."""
    times: dict[str, list[str]] = {}
    for one in sorted((one for one in reasons if one.time_s is not None), key=lambda one: one.rule != "used"):
        size = f" ({one.figure:.1f} mm)" if one.rule in ("used", "bounding") else ""
        times.setdefault(reason_words(one), []).append(clock(one.time_s or 0) + size)
    of_sources = [reason_words(one) for one in reasons if one.time_s is None]
    return [*of_sources, *(f"{words}: {', '.join(own)}." for words, own in times.items())]
