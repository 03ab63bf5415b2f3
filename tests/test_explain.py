"""`explain` gives the reasons that `decide` returned, in words."""

import json
from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

import pytest

from cohorts import Planted, decide, write_batch
from outputs import rows
from polypmeter.batch.manifest import BatchManifest
from polypmeter.deciding.decide import decided_alone, findings_of
from polypmeter.deciding.moments import reasons_at
from polypmeter.pipeline.observations import FrameRecord
from polypmeter.reasons import Reason, Rule, TrackletOutcome
from polypmeter.reports import explanation
from polypmeter.reports.reason_wording import identity_lines, reason_words
from polypmeter.results import Analysis, Settings, VideoInfo
from polypmeter.store.result import StoredResult

RECORDS = [
    FrameRecord(20, False, 0.1, 0.5, ()),
    FrameRecord(21, True, 0.6, 0.5, ()),
    FrameRecord(22, False, 0.9, 0.5, (7,)),
    FrameRecord(23, False, 0.9, 0.5, (2,)),
    FrameRecord(30, False, 0.3, 0.6, (), is_passed_over=True),
    FrameRecord(100, False, 0.9, 0.5, (1,)),
    FrameRecord(100.2, False, 0.9, 0.5, (8,)),
    FrameRecord(120, False, 0.9, 0.5, (3,)),
]


@pytest.mark.parametrize(
    ("time_s", "rules"),
    [
        (5, ["outside"]),
        (190, ["left_out"]),
        (20, ["nothing_outlined"]),
        (20.2, ["not_sampled", "nothing_outlined"]),
        (50, ["not_sampled"]),
        (21, ["frozen", "faint_outline"]),
        (22, ["flicker"]),
        (23, ["too_brief"]),
        (30, ["passed_over"]),
        (99.9, ["not_sampled", "part_of"]),
        (100, ["part_of"]),
        (100.15, ["part_of"]),
        (119.9, ["not_sampled", "part_of_possible", "only_frozen"]),
    ],
)
def test_what_became_of_a_moment(time_s, rules):
    tracklets = TrackletOutcome(1, 100, 105, 1, ()), TrackletOutcome(2, 23, 23, None, (Reason("too_brief", 0.4, 0.7),))
    tracklets += (TrackletOutcome(3, 120, 125, None, (Reason("only_frozen", 0.2, 0.7),)),)
    settings = replace(Settings("", "", "", "generic", None, 0.7), end_s=180)
    polyps = (Planted(5).polyp(1),)
    analysis = Analysis(VideoInfo(16, 16, 6000, 200), polyps, settings, None, None, ((0, 10),), tracklets=tracklets)
    possible = replace(Planted(5, (120,)).polyp(2), not_counted=tracklets[-1].reasons[0])
    decided = decided_alone(StoredResult(replace(analysis, possible=(possible,)), "", ""), [])
    findings = [*decided.findings, *decided.possible]
    assert [one.rule for one in reasons_at(time_s, analysis, findings, RECORDS)] == rules


@pytest.mark.parametrize("rule", get_args(Rule))
def test_every_rule_has_words(rule):
    assert not {"{", "None", "_"} & set(reason_words(Reason(rule, 1, 2, 3, 4, "learned")).replace("_", " _ ").split())


def test_a_recording_and_a_moment_are_explained_without_the_video(cli, out):
    told = json.loads(cli("explain", out, "thrice", "--json").out)
    assert [one["polyp"] for one in told["tracklets"] if one["reasons"][0]["rule"] == "confident"] == [1, 2, 3]
    text = cli("explain", out, "thrice.ts").out
    for words in ("Polyp 2, ", "and 0.7 is needed", "Scale: Learned from appearance", "Frames used"):
        assert words in text
    second = next(one for one in told["tracklets"] if one["polyp"] == 2)
    assert "Part of polyp 2." in cli("explain", out, "thrice", "--at", second["first_s"]).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("none",), "no such recording"),
        (("ward", "--at", "noon"), "--at takes"),
        (("ward", "--at", ""), "--at takes"),
        (("ward", "--at", "9:00"), "after"),
    ],
)
def test_a_wrong_call_is_told(cli, ward, arguments, cause):
    result = cli("explain", ward, *arguments)
    assert (result.status, cause in result.err) == (2, True)


def test_what_counts_is_what_the_tables_count(cli, tmp_path):
    polyps = {
        "a": [Planted(5, (100, 200), appearance=(1, 0)), Planted(12, (400,), lower_bound=True, appearance=(0, 1))],
        "b": [Planted(5, appearance=(1, 0))],
        "first": [Planted(None)],
        "second": [Planted(None)],
    }
    metadata = {name: {"patient": "P", "procedure": "E"} for name in "ab"}
    out = write_batch(tmp_path / "out", polyps, metadata, copies={"second": "first"})
    decide(out / "a", 2, "rejected")
    BatchManifest(out).publish()

    told = [one for name in polyps for one in json.loads(cli("explain", out, name, "--json").out)["polyps"]]
    in_table = [row["counts"] == "true" for row in rows(out / "polyps.csv")]
    assert [one["counts"] for one in told] == in_table == [True, False, False, True, False]
    assert json.loads(cli("explain", out, "b", "--at", 100, "--json").out)["polyps"] == [told[2]]
    lines = [line for name in polyps for line in cli("explain", out, name).out.splitlines() if line.startswith("Polyp")]
    assert lines == [
        "Polyp 1, 1:40.0 to 1:45.0 and 3:20.0 to 3:25.0, 5.0 mm (4.5 to 5.5 mm), counted.",
        "Polyp 2, 6:40.0 to 6:45.0, 12.0 mm or more (a lower bound, estimated from the part in view), "
        "not counted: a reviewer rejected it.",
        "Polyp 1, 1:40.0 to 1:45.0, 5.0 mm (4.5 to 5.5 mm), not counted here: it is polyp 1 of a.",
        "Polyp 1, 1:40.0 to 1:45.0, not sized (too small), counted.",
        "Polyp 1, 1:40.0 to 1:45.0, not sized (too small), not counted here: this recording is a copy of first.",
    ]


def test_an_incomplete_recording_says_so(cli, tmp_path):
    out = write_batch(tmp_path / "out", {"cut": []}, problems={"cut": "damaged at 1500 s"})
    assert cli("explain", out, "cut").out.startswith("Incomplete: damaged at 1500 s.")
    assert "damaged at 1500 s" in cli("explain", out, "cut", "--at", "26:00").err
    assert cli("explain", out, "cut", "--at", 1500.04).status == 0  # The end, as it is printed.


def test_a_brief_outline_beside_a_polyp_is_not_taken_for_that_polyps_reason(monkeypatch, tmp_path):
    reasons = Reason("too_brief", 0.3, 0.7), Reason("unlike", 0.2, 0.45, 1)
    tracklets = TrackletOutcome(1, 100, 105, 1, ()), TrackletOutcome(2, 100, 100, None, reasons)
    settings, polyps = Settings("", "", "", "generic", None, 0.7), (Planted(5).polyp(1),)
    analysis = Analysis(VideoInfo(16, 16, 6000, 200), polyps, settings, None, None, tracklets=tracklets)
    observed = SimpleNamespace(records=[FrameRecord(100, False, 0.9, 0.5, (1, 2))])
    monkeypatch.setattr(explanation, "read_observations", lambda *_, **__: observed)
    _, lines = explanation.of_moment(decided_alone(StoredResult(analysis, "", ""), []), None, tmp_path, 100)
    assert lines[0] == f"At 1:40.0: Part of polyp 1. The model did not count tracklet 2. {reason_words(reasons[0])}"


def test_the_models_joins_name_the_other_polyp_and_are_set_apart_from_a_review():
    tracklets = (
        TrackletOutcome(1, 100, 105, 1, (Reason("seen_together", other=7),)),
        TrackletOutcome(7, 100, 105, 2, ()),
    )
    settings, polyps = Settings("", "", "", "generic", None, 0.7), (Planted(5).polyp(1), Planted(5).polyp(2))
    analysis = Analysis(VideoInfo(16, 16, 6000, 200), polyps, settings, None, None, tracklets=tracklets)
    finding = findings_of(StoredResult(analysis, "", ""), [])[0]
    (line,) = identity_lines(finding, analysis)
    assert line.startswith("Tracklet 1, ") and "Not joined to tracklet 7 of polyp 2:" in line
    assert identity_lines(replace(finding, event="a split"), analysis) == [f"Before the review: {line}"]
