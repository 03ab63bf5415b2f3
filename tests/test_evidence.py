"""Evidence grows with distinct pictures, and not with frames."""

import numpy as np
import pytest

import polypmeter
from pictures import tissue, write_video
from polypmeter.deciding.evidence import Summary, listed_as_possible, weighed
from polypmeter.detection.outputs import Region
from polypmeter.parameters import DEFAULTS
from polypmeter.tracking.picture_clock import PictureClock

REGIONS = [Region(np.array([[60, 40], [100, 40], [100, 80], [60, 80]]), 0.9)]


def tracklet(*confidences, **fields):
    return Summary(1, 0, 0, 0, {}, np.zeros(0), [(one, 0.2) for one in confidences], **fields)


@pytest.mark.parametrize(
    ("group", "confidence", "rule"),
    [
        ([tracklet(*[0.95] * 5)], 0.95, "confident"),
        ([tracklet(0.95, 0.95)], 0.38, "too_brief"),
        ([tracklet(0.95, 0.95), tracklet(0.95, 0.95)], 0.76, "confident"),
        ([tracklet(0.95, was_frozen=True)], 0.19, "only_frozen"),
        ([tracklet(*[0.77] * 7)], 0.31, "too_faint"),
        ([tracklet(*[0.77] * 20)], 0.77, "confident"),
        ([tracklet(*[0.65] * 100)], 0.65, "too_faint"),
        ([tracklet(*[0.95] * 9, thorough_confidence=0.65)], 0.8, "confident"),
        ([tracklet(*[0.95] * 9, thorough_confidence=0.05)], 0.5, "unconfirmed"),
    ],
)
def test_a_polyps_confidence(group, confidence, rule):
    found, reason = weighed(group, 0.7, DEFAULTS)
    assert (found, reason.rule) == (pytest.approx(confidence, abs=1e-3), rule)


@pytest.mark.parametrize(
    ("confidences", "duration_s", "count"),
    [([0.3] * 9, 10, 2), ([0.3] * 9, 120, 6), ([0.6] * 9, 10, 9), ([0.6] * 99, 1500, 20), ([0.3, 0.05], 60, 1)],
)
def test_the_possible_polyps_are_few_enough_to_read(confidences, duration_s, count):
    assert listed_as_possible(confidences, [False] * len(confidences), duration_s, DEFAULTS) == list(range(count))


@pytest.mark.parametrize(
    ("confidence", "was_frozen", "listed"), [(0.95, False, 1), (0.76, False, 0), (0.76, True, 1), (0.6, True, 0)]
)
def test_one_picture_is_listed_if_it_is_clear_or_was_photographed_and_would_count(confidence, was_frozen, listed):
    one = tracklet(confidence, was_frozen=was_frozen)
    is_telling = one.has_telling_picture(0.7, DEFAULTS)
    assert len(listed_as_possible([weighed([one], 0.7, DEFAULTS)[0]], [is_telling], 10, DEFAULTS)) == listed


def test_every_photographed_polyp_is_listed_whatever_outranks_it():
    doubtful = [tracklet(*[0.75] * 9)] * 3 + [tracklet(0.95, was_frozen=True)] * 4
    confidences = [weighed([one], 0.7, DEFAULTS)[0] for one in doubtful]
    are_telling = [one.has_telling_picture(0.7, DEFAULTS) for one in doubtful]
    assert listed_as_possible(confidences, are_telling, 10, DEFAULTS) == [0, 1, 3, 4, 5, 6]
    assert listed_as_possible([0.3] * 30 + [0.19], [False] * 30 + [True], 1500, DEFAULTS) == [*range(19), 30]


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_the_clock_stops_for_a_frozen_picture_despite_noise_and_a_live_inset(fps):
    wide, rng, clock, counted_s = tissue(128, 400), np.random.default_rng(0), PictureClock(), 0
    for index in range(3 * fps):
        time_s = index / fps
        left = round(30 * min(time_s, 1))  # It pans for a second.
        rgb = (wide[:, left : left + 160] + rng.normal(0, 2, (128, 160, 3))).clip(0, 255).astype(np.uint8)
        rgb[100:, :40] = wide[:28, index : index + 40]
        counted_s += clock.tick(rgb, REGIONS, 1 / fps).counted_s
    assert counted_s == pytest.approx(1.2, abs=0.05)


def test_a_frozen_picture_that_twitches_counts_once_in_each_place():
    tall, clock = tissue(130, 160), PictureClock()
    counted_s = sum(clock.tick(tall[index % 2 :][:128], REGIONS, 0.2).counted_s for index in range(20))
    assert counted_s == pytest.approx(0.4)


def analysed(path, pictures, rate):
    return polypmeter.analyze(write_video(path, pictures, rate=rate), model="depthpolyp", all_inside=True)


def test_the_same_footage_at_any_rate_or_with_a_freeze_gives_the_same_polyp(frames, tmp_path):
    shown = frames[9:]
    (plain,) = analysed(tmp_path / "plain.mp4", shown, 5).polyps
    for name, pictures, rate in (
        ("60", [rgb for rgb in shown for _ in range(12)], 60),
        ("doubled", [rgb for rgb in shown for _ in range(2)], 5),
        ("frozen", [*shown[:3], *[shown[3]] * 10, *shown[4:]], 5),
    ):
        analysis = analysed(tmp_path / f"{name}.mp4", pictures, rate)
        ((polyp,), ()) = analysis.polyps, analysis.possible
        assert polyp.confidence == pytest.approx(plain.confidence, abs=0.03)
        assert polyp.size.mm == pytest.approx(plain.size.mm, rel=0.1)


def test_one_frozen_picture_is_no_polyp_but_a_possible_one(frames, tmp_path):
    analysis = analysed(tmp_path / "held.mp4", [frames[12]] * 50, 25)
    assert (analysis.polyps, [one.not_counted.rule for one in analysis.possible]) == ((), ["only_frozen"])


@pytest.mark.parametrize("count", [10, 15, 20])
@pytest.mark.parametrize("phase", [0, 5])
def test_a_polyp_that_is_frozen_only_briefly_is_possible_too(frames, tmp_path, count, phase):
    black = np.zeros_like(frames[0])
    pictures = [black] * (20 + phase) + [frames[12]] * count + [black] * 20
    analysis = polypmeter.analyze(write_video(tmp_path / "a.mp4", pictures), all_inside=True)
    assert (len(analysis.polyps), len(analysis.possible)) == (0, 1)
