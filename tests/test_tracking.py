import numpy as np
import pytest

from pictures import tissue
from polypmeter.pipeline.options import MIN_CONFIDENCE
from polypmeter.tracking.motion import Motion, MotionEstimator
from polypmeter.tracking.sightings import Sighting
from polypmeter.tracking.tracker import Tracker

RATES = pytest.mark.parametrize("fps", [5, 25, 60])
EXTENT = np.array([1.25, 1])


def at(x, y=0.5, appearance=(1.0, 0.0)):
    return Sighting(np.array([x, y]), 0.06, lambda: np.array(appearance), 0.95)


def polyps(scene, fps, seconds=8, pan=lambda time_s: 0, flow_error=lambda time_s: 0):
    """The sightings of each reported track. `pan` is the picture's speed in heights of the view a second."""
    tracker, tracks = Tracker(), {}
    for time_s in np.arange(seconds * fps) / fps:
        flow = np.zeros((128, 160, 2), np.float32) + np.float32([128 * pan(time_s) / fps, 0])
        seen = scene(time_s)
        matched, _ = tracker.step(seen, Motion(flow, flow_error(time_s), EXTENT), time_s, 1 / fps)
        for track, sighting in zip(matched, seen, strict=True):
            tracks.setdefault(track, []).append(sighting)
    return [seen for track, seen in tracks.items() if track.confidence >= MIN_CONFIDENCE]


@RATES
def test_a_polyp_hidden_for_three_seconds_is_one_polyp(fps):
    assert len(polyps(lambda t: [] if 2 < t < 5 else [at(0.5)], fps)) == 1


@RATES
def test_a_polyp_that_turns_up_elsewhere_after_a_blur_is_one_polyp(fps):
    def scene(t):
        return [at(0.2)] if t < 2 else [] if t < 3 else [at(1.0)]

    assert len(polyps(scene, fps, flow_error=lambda t: 2 <= t < 3)) == 1
    assert len(polyps(scene, fps)) == 2  # With the picture still and clear, it must be another.


@RATES
def test_a_polyp_that_looks_different_after_a_blur_is_another_polyp(fps):
    def scene(t):
        return [at(0.2)] if t < 2 else [] if t < 3 else [at(1.0, appearance=(0.2, 0.98))]

    assert len(polyps(scene, fps, flow_error=lambda t: 2 <= t < 3)) == 2


@RATES
def test_two_polyps_stay_two_through_a_fast_pan(fps):
    def scene(t):
        x = 0.2 + 1.5 * np.clip(t - 2, 0, 0.4)
        return [at(x, 0.5), at(x + 0.3, 0.51)]

    found = polyps(scene, fps, pan=lambda t: 1.5 * (2 < t <= 2.401))
    assert [{sighting.centre_xy[1] for sighting in seen} for seen in found] == [{0.5}, {0.51}]


@RATES
def test_flickers_are_dropped_however_often_they_come(fps):
    assert polyps(lambda t: [at(0.5)] if t % 1 < 0.3 else [], fps) == []


@RATES
def test_a_polyp_that_takes_the_place_of_another_starts_its_own_track(fps):
    first, second = polyps(lambda t: [at(0.5) if t < 3 else at(0.5, appearance=(0.0, 1.0))], fps)
    assert 3 <= len(first) / fps <= 3.4 and len(second) / fps >= 4.6


@RATES
def test_flickers_do_not_carry_a_track_over_to_a_later_polyp(fps):
    def scene(t):
        return [at(0.5)] if t < 2 or t > 12 or t % 2 < 0.1 else []

    assert len(polyps(scene, fps, seconds=15)) == 2


@RATES
@pytest.mark.parametrize("next_s", [0.6, 4])
def test_a_glimpse_does_not_take_on_a_slightly_similar_polyp_after_a_cut(fps, next_s):
    def scene(t):
        return [at(0.5)] if t < 0.6 else [at(0.5, appearance=(0.3, 0.954))] if t >= next_s else []

    assert {one.appearance[0] for one in polyps(scene, fps, flow_error=lambda t: 1)[-1]} == {0.3}


@pytest.mark.parametrize(("flow_error", "apart_from"), [(0, (1,)), (1, ())])
def test_an_unbroken_scene_tells_that_two_lie_apart(flow_error, apart_from):
    tracker, motion = Tracker(), Motion(np.zeros((128, 160, 2), np.float32), flow_error, EXTENT)
    for step, seen in enumerate([[at(0.2)]] * 6 + [[], [at(1.0, appearance=(0.0, 1.0))]]):
        tracks, _ = tracker.step(seen, motion, step / 5, 0.2)
    assert (tracks[0].number, tracks[0].apart_from) == (2, apart_from)


def test_motion_is_measured_and_a_cut_is_doubted():
    wide, estimator = tissue(256, 400), MotionEstimator()
    assert estimator.step(wide[:, :320], needed=True) is None
    moved = estimator.step(wide[:, 16:336], needed=True)
    assert moved.shift(np.array([0.6, 0.5]), 0.1) == pytest.approx((-16 / 256, 0), abs=0.01)
    assert moved.flow_error < 0.3
    assert estimator.step(tissue(256, 320, seed=9), needed=True).flow_error > 0.5
