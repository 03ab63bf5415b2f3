"""`observe` and `decide`: stored observations give what a new pass would, and every edit has one way to a size."""

import json
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polypmeter
from outputs import rows
from pictures import write_video
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.segmenter import Segmenter
from polypmeter.linking.edits import Edit, TrackletPart
from polypmeter.media.opening import open_recording
from polypmeter.pipeline.deciding import Decider, decide
from polypmeter.pipeline.observing import observe
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.outlining import OutlinedFrame
from polypmeter.sizing import sources as package
from polypmeter.store.observations import read_observations, write_observations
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
def size_after(observations, tracklet):
    decider, only = Decider(OPTIONS), replace(observations, tracklets={tracklet.number: tracklet})

    def size(*parts, drawn=()):
        edit = Edit(tuple(TrackletPart(tracklet.number, *part) for part in parts), drawn)
        (polyp,) = decider.decide(only, [edit] if parts else []).polyps
        return polyp.size

    return size


@pytest.fixture(scope="module")
def draw(observations, video):
    pictures = list(open_recording(video))

    def keyframe(seen, scale=1.0):
        middle = seen.polygons[0].mean(0)
        polygon = np.rint(middle + scale * (seen.polygons[0] - middle)).astype(np.int32)
        view = FieldOfView.from_polygon(observations.view_polygon)
        outlined = OutlinedFrame(Segmenter(OPTIONS.model), pictures[seen.index], view)
        return outlined.keyframe(replace(seen, polygons=(polygon,), confidence=1.0))

    return keyframe


@given(st.sets(st.integers(1, LAST), min_size=1, max_size=4), st.randoms())
def test_splitting_and_merging_back_leaves_the_size(size_after, cuts, random):
    starts = [0, *sorted(cuts), LAST + 1]
    parts = [(start, end - 1) for start, end in pairwise(starts)]
    random.shuffle(parts)
    assert size_after(*parts) == size_after()


@given(st.data())
def test_redrawing_with_the_models_own_outline_leaves_the_size(size_after, tracklet, draw, data):
    outline = data.draw(st.sampled_from(tracklet.outlines))
    assert size_after((0, LAST), drawn=(draw(outline.detection),)) == size_after()


def test_one_drawn_frame_joins_the_others_and_three_decide(size_after, tracklet, draw):
    halved = [draw(outline.detection, 0.5) for outline in tracklet.outlines[10:19:3]]
    assert size_after((0, LAST), drawn=halved[:1]).mm == pytest.approx(size_after().mm, rel=0.05)
    assert size_after((0, LAST), drawn=halved).mm < 0.85 * size_after().mm


def test_one_whole_outline_does_not_turn_a_lower_bound_into_a_size(observations, tracklet, draw):
    cut = replace(
        tracklet,
        outlines=tuple(replace(one, is_cut=True) for one in tracklet.outlines),
        keyframes=tuple(replace(one, grade=replace(one.grade, is_cut=True)) for one in tracklet.keyframes),
    )
    only = replace(observations, tracklets={cut.number: cut})
    edit = Edit((TrackletPart(cut.number, 0, LAST),), (draw(tracklet.outlines[3].detection, 0.4),))
    before, after = (decide(only, OPTIONS, review).polyps[0].size for review in ([], [edit]))
    assert after.lower_bound
    assert after.mm == pytest.approx(before.mm, rel=0.02)
    assert decide(only, OPTIONS, [replace(edit, rejected=True)]).polyps == ()


def test_a_review_reaches_the_same_sizes_and_an_undo_takes_one_back(out):
    def size(table):
        return float(table[0]["reviewed_size_mm"])

    own = polypmeter.load(out / "thrice").polyps[0]
    origin_xy = polypmeter.load(out / "thrice").view_polygon.min(0)
    assert size(act(out, "split", 1, index=own.frames[-1].index)) == pytest.approx(own.size.mm, rel=0.05)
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
        outlines=tuple(
            replace(
                one, detection=replace(one.detection, index=one.detection.index + 100, time_s=one.detection.time_s + 20)
            )
            for one in tracklet.outlines
        ),
        keyframes=(),
    )
    edit = Edit((TrackletPart(1, 0, 999), TrackletPart(2, 0, 999)))
    (polyp,) = decide(replace(observations, tracklets={1: tracklet, 2: later}), OPTIONS, [edit]).polyps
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


def test_observations_that_are_damaged_or_of_another_job_are_not_used(observations, tmp_path):
    write_observations(tmp_path, observations, "this")
    assert read_observations(tmp_path, "another") is None
    assert (
        decide(read_observations(tmp_path, "this"), OPTIONS).polyps[0].size
        == decide(observations, OPTIONS).polyps[0].size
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
    assert decide(brief, Options(model="depthpolyp", min_confidence=0.3)).polyps[0].size.mm > 0


def test_a_new_scale_source_is_one_file(observations, tmp_path, monkeypatch, request):
    (tmp_path / "laser.py").write_text(
        "from polypmeter.runtime.records import Correction\n"
        "from polypmeter.sizing.source import Measured, Source\n"
        "interval = Correction(low_factor=0.51, high_factor=2, polyps=30, calibrated_on='a phantom')\n"
        "SOURCE = Source('laser', 99, 'A laser.', lambda keyframe, tools: Measured(7), correction=interval)\n"
    )
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    request.addfinalizer(package.sources.cache_clear)
    package.sources.cache_clear()
    size = decide(observations, OPTIONS).polyps[0].size
    assert (size.mm, size.low_mm, size.scale_source, size.calibrated_on) == (7, 3.5, "laser", "a phantom")


def test_an_analyzer_tells_its_polyps_so_far(frames):
    analyzer = polypmeter.Analyzer(model="depthpolyp")
    counts = []
    for time_s, rgb in [*zip(np.arange(8) / 5, frames[7:], strict=True), (8, 0 * frames[0]), (15, 0 * frames[0])]:
        analyzer.feed(rgb, time_s)
        counts.append(len(analyzer.polyps))
    assert (counts[0], counts[-3:]) == (0, [1, 1, 1])
    assert analyzer.polyps[0].size.mm == pytest.approx(analyzer.finish().polyps[0].size.mm, rel=0.1)
