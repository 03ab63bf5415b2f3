"""`observe` and `decide`: stored observations give what a new pass would, and every edit has one way to a size."""

import json
import tracemalloc
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polypmeter
from outputs import rows
from pictures import write_video
from polypmeter.deciding.decide import analysis_of
from polypmeter.deciding.polyps import Decider
from polypmeter.deciding.resizing import Resizer
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.opening import open_recording
from polypmeter.parameters import Parameters
from polypmeter.pipeline.one_pass import observe
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.outlining import OutlinedFrame
from polypmeter.sizing import sources as package
from polypmeter.store.observations_file import read_observations, write_observations
from polypmeter.store.result import StoredResult
from polypmeter.store.review_log import Decision, TrackletPart
from polypmeter.store.schema import StoredDetection
from polypmeter.tracking.tracklets import TrackletSpool
from reviewing import act

LAST = 29
OPTIONS = Options(model="depthpolyp")


@pytest.fixture(scope="module")
def video(frames, tmp_path_factory):
    """Towards the polyp and away again: more frames than a tracklet keeps."""
    return write_video(tmp_path_factory.mktemp("deciding") / "long.mp4", frames + frames[::-1], rate=5)


@pytest.fixture(scope="module")
def observations(video):
    return observe(open_recording(video), OPTIONS)


@pytest.fixture(scope="module")
def tracklet(observations):
    (longest,) = (one for one in observations.tracklets.values() if one.confidence > 0.7)
    assert len(longest.keyframes) < len(longest.outlines)
    return longest


@pytest.fixture(scope="module")
def size_after(observations, tracklet, video):
    pictures, view = list(open_recording(video)), FieldOfView.from_polygon(observations.view_polygon)

    def keyframes(detections):
        return [OutlinedFrame(Segmenter(OPTIONS.model), pictures[one.index], view).keyframe(one) for one in detections]

    frames = SimpleNamespace(upright=lambda seen: seen, keyframes=lambda detections, *_: keyframes(detections))

    def size(*parts, drawn=(), of=tracklet):
        only = replace(observations, tracklets={of.number: of})
        stored = StoredResult(analysis_of(only, OPTIONS), "", "")
        if not parts:
            return stored.analysis.polyps[0].size
        (key,) = stored.tracklets
        parts = tuple(TrackletPart(tracklet=key, first=first, last=last) for first, last in parts)
        decision = Decision(input_id="", parts=parts, outlines=drawn)
        resizer = Resizer(stored, only, Decider(OPTIONS), lambda: frames)
        return resizer.sized(decision, stored.tracklets).sizing.size.restored()

    return size


def draw(seen, scale=1.0):
    middle = seen.polygons[0].mean(0)
    polygon = np.rint(middle + scale * (seen.polygons[0] - middle)).astype(np.int32)
    return StoredDetection.of(replace(seen, polygons=(polygon,), confidence=1.0))


@given(st.sets(st.integers(1, LAST), min_size=1, max_size=4), st.randoms())
def test_splitting_and_merging_back_leaves_the_size(size_after, cuts, random):
    starts = [0, *sorted(cuts), LAST + 1]
    parts = [(start, end - 1) for start, end in pairwise(starts)]
    random.shuffle(parts)
    assert size_after(*parts) == size_after()


@given(st.data())
def test_redrawing_with_the_models_own_outline_leaves_the_size(size_after, tracklet, data):
    outline = data.draw(st.sampled_from(tracklet.outlines))
    assert size_after((0, LAST), drawn=(draw(outline.detection),)) == size_after()


def test_one_drawn_frame_moves_the_size_as_three_do(size_after, tracklet):
    halved = [draw(outline.detection, 0.5) for outline in tracklet.outlines[10:19:3]]
    assert size_after((0, LAST), drawn=halved[:1]).mm < 0.9 * size_after().mm
    assert size_after((0, LAST), drawn=halved).mm < 0.85 * size_after().mm


def test_a_whole_drawn_outline_gives_a_size_whose_interval_reaches_the_models_lower_bound(size_after, tracklet):
    cut = replace(
        tracklet,
        outlines=tuple(replace(one, is_cut=True) for one in tracklet.outlines),
        keyframes=tuple(replace(one, grade=replace(one.grade, is_cut=True)) for one in tracklet.keyframes),
    )
    before = size_after(of=cut)
    after = size_after((0, LAST), drawn=(draw(tracklet.outlines[3].detection, 0.4),), of=cut)
    assert before.lower_bound
    assert after.mm < 0.95 * before.mm < after.high_mm


def test_a_review_reaches_the_same_sizes_and_an_undo_takes_one_back(out):
    def size(table):
        return float(table[0]["reviewed_size_mm"])

    own = polypmeter.load(out / "thrice").polyps[0]
    origin_xy = polypmeter.load(out / "thrice").view_polygon.min(0)
    assert size(act(out, "split", 1, index=own.frames[-1].index)) == pytest.approx(own.size.mm, rel=0.1)
    assert size(act(out, "merge", 1, 4)) == own.size.mm
    seen = own.frames[3]
    assert (
        size(act(out, "outline", 1, index=seen.index, polygon=(seen.polygons[0] - origin_xy).tolist())) == own.size.mm
    )
    assert size(act(out, "measure", 1, index=seen.index, mm=60)) > 1.5 * own.size.mm
    assert size(act(out, "undo")) == own.size.mm

    merged = act(out, "merge", 2, 3)[1]
    assert (merged["reviewed_first_s"], merged["reviewed_last_s"]) == (
        merged["first_s"],
        rows(out / "polyps.csv")[2]["last_s"],
    )


def test_a_polyp_that_returns_has_two_visits(observations, tracklet):
    later = replace(
        tracklet,
        number=99,
        outlines=tuple(
            replace(
                one, detection=replace(one.detection, index=one.detection.index + 100, time_s=one.detection.time_s + 20)
            )
            for one in tracklet.outlines
        ),
        keyframes=(),
    )
    (polyp,) = analysis_of(replace(observations, tracklets={tracklet.number: tracklet, 99: later}), OPTIONS).polyps
    first_s, last_s = (tracklet.outlines[end].detection.time_s for end in (0, -1))
    assert polyp.visits == ((first_s, last_s), (first_s + 20, last_s + 20))


def test_other_options_need_no_second_pass_and_give_what_one_would(cli, clip, tmp_path, monkeypatch):
    command = "analyze", clip.video, "--model", "depthpolyp", "--depth", clip.folder / "depth", "--depth-unit-mm", 0.01
    others = "--lens", clip.lens, "--min-confidence", 0.4
    assert cli(*command, "-o", tmp_path / "fresh", *others).status == 0
    assert cli(*command, "-o", tmp_path / "again").status == 0
    first = rows(tmp_path / "again/polyps.csv")
    with monkeypatch.context() as patch:
        patch.delattr(Segmenter, "run")
        patch.delattr(type(open_recording(clip.video)), "pictures")
        assert cli(*command, "-o", tmp_path / "again", *others).status == 0
    fresh, again = (json.loads((tmp_path / name / "clip/result.json").read_text()) for name in ("fresh", "again"))
    assert fresh == again
    assert again["polyps"][0]["size"]["high_mm"] != float(first[0]["high_mm"])
    assert (tmp_path / "again/clip/observations.zip").stat().st_size < 2e6


def test_a_replay_does_not_run_the_size_model(observations, tmp_path, monkeypatch):
    first = analysis_of(observations, OPTIONS)
    write_observations(tmp_path, observations, "this")
    monkeypatch.delattr("polypmeter.sizing.sizer.mpse_inputs")
    again = analysis_of(read_observations(tmp_path), OPTIONS)
    assert (again.polyps[0].size, again.tracklets) == (first.polyps[0].size, first.tracklets)


def test_each_keyframe_is_used_for_the_size_or_passed_over_for_a_reason(observations, tracklet):
    only = replace(observations, tracklets={tracklet.number: tracklet})
    reasons = Decider(OPTIONS, Parameters(most_keyframes=4)).analysis(only).polyps[0].size_reasons
    assert [one.time_s for one in reasons if one.time_s is not None] == pytest.approx(
        [one.detection.time_s for one in tracklet.keyframes]
    )
    assert sum(one.rule == "used" for one in reasons) == 4
    assert [(one.rule, one.source) for one in reasons if one.source] == [
        ("scale", "learned"),
        *(("not_given", source) for source in ("depth", "reference", "distance")),
        ("no_contact", "instrument"),
    ]


def test_observations_that_are_damaged_or_of_another_job_are_not_used(observations, tmp_path):
    write_observations(tmp_path, observations, "this")
    assert read_observations(tmp_path, "another") is None
    assert (
        analysis_of(read_observations(tmp_path, "this"), OPTIONS).polyps[0].size
        == analysis_of(observations, OPTIONS).polyps[0].size
    )
    path = tmp_path / "observations.zip"
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], b"", whole[:50_000] + bytes(99) + whole[50_099:]):
        path.write_bytes(damaged)
        assert read_observations(tmp_path) is None


def test_memory_does_not_grow_with_the_number_of_tracklets(tracklet):
    spool = TrackletSpool()
    tracemalloc.start()
    for number in range(300):
        spool.add(replace(tracklet, number=number))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1e6 < 300 * sum(len(one.rgb_jpeg) for one in tracklet.keyframes) / 50
    assert spool[299].keyframes[0].rgb_jpeg == tracklet.keyframes[0].rgb_jpeg


def test_a_doubtful_tracklet_keeps_few_keyframes_and_can_still_be_sized(frames, tmp_path):
    brief = observe(open_recording(write_video(tmp_path / "brief.mp4", frames[9:], rate=10)), OPTIONS)
    (tracklet,) = brief.tracklets.values()
    assert tracklet.confidence < 0.7 and (len(tracklet.outlines), len(tracklet.keyframes)) == (5, 2)
    assert analysis_of(brief, Options(model="depthpolyp", min_confidence=0.3)).polyps[0].size.mm > 0


def test_a_new_scale_source_is_one_file(observations, tmp_path, monkeypatch, request):
    (tmp_path / "laser.py").write_text(
        "from polypmeter.runtime.records import Correction\n"
        "from polypmeter.sizing.source import Measured, ScaleSource\n"
        "interval = Correction(low_factor=0.51, high_factor=2, polyps=30, calibrated_on='a phantom')\n"
        "SOURCE = ScaleSource('laser', 99, 'A laser.', lambda keyframe, tools: Measured(7), correction=interval)\n"
    )
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    request.addfinalizer(package.sources.cache_clear)
    package.sources.cache_clear()
    size = analysis_of(observations, OPTIONS).polyps[0].size
    assert (size.mm, size.low_mm, size.scale_source, size.calibrated_on) == (7, 3.5, "laser", "a phantom")


def test_an_analyzer_tells_its_polyps_so_far(frames):
    analyzer = polypmeter.Analyzer(model="depthpolyp")
    counts = []
    for time_s, rgb in [*zip(np.arange(8) / 5, frames[7:], strict=True), (8, 0 * frames[0]), (15, 0 * frames[0])]:
        analyzer.feed(rgb, time_s)
        counts.append(len(analyzer.polyps))
    assert (counts[0], counts[-3:]) == (0, [1, 1, 1])
    assert analyzer.polyps[0].size.mm == pytest.approx(analyzer.finish().polyps[0].size.mm, rel=0.1)
