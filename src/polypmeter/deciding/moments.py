"""What became of one moment of a recording."""

from collections.abc import Sequence
from dataclasses import replace

from polypmeter.deciding.findings import Finding
from polypmeter.pipeline.observations import FrameRecord
from polypmeter.pipeline.sampling import HOLD_S
from polypmeter.reasons import Reason
from polypmeter.results import Analysis

_STANDS_FOR_S = 0.5


def reasons_at(
    time_s: float, analysis: Analysis, findings: Sequence[Finding], records: Sequence[FrameRecord]
) -> list[Reason]:
    """`records` are those of the frames that a network saw. The nearest speaks for one that none did."""
    if not analysis.is_inside(time_s):
        return [Reason("outside" if any(first <= time_s <= last for first, last in analysis.outside_s) else "left_out")]
    half_frame_s = analysis.source.duration_s / analysis.source.frames / 2 + 1e-3
    shown, reasons = _shown_at(time_s, findings, half_frame_s), []
    # An outline holds until the next frame that is seen, which may show something else.
    speaking = [record for record in records if not shown or record.time_s < time_s + half_frame_s]
    if not speaking:
        return shown or [Reason("not_recorded")]
    record = min(speaking, key=lambda record: abs(record.time_s - time_s))
    if (away_s := abs(record.time_s - time_s)) > half_frame_s and not shown:
        reasons.append(Reason("not_sampled", time_s=record.time_s))
        if away_s > _STANDS_FOR_S:
            return reasons
        shown = _shown_at(record.time_s, findings, half_frame_s)
    reasons += [Reason("frozen")] * record.is_frozen + shown
    outcomes = {one.number: one for one in analysis.tracklets}
    for number in record.tracklets:
        if number not in outcomes:
            reasons.append(Reason("flicker"))
        elif (outcome := outcomes[number]).polyp is None:
            reasons.append(replace(outcome.reasons[0], other=number))
        elif not shown:
            reasons.append(Reason("part_of", other=outcome.polyp))
    if record.is_passed_over and not shown:
        reasons.append(Reason("passed_over", record.peak, record.threshold))
    elif not (shown or record.tracklets):
        is_faint = record.peak > record.threshold
        reasons.append(Reason("faint_outline" if is_faint else "nothing_outlined", record.peak, record.threshold))
    return reasons


def _shown_at(time_s: float, findings: Sequence[Finding], half_frame_s: float) -> list[Reason]:
    return [
        Reason("part_of_possible" if finding.is_possible else "part_of", other=finding.number)
        for finding in findings
        if finding.in_recording
        and any(-half_frame_s < time_s - seen.time_s < max(HOLD_S, half_frame_s) for seen in finding.frames)
    ]
