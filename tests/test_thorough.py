"""The thorough pass, on stand-ins for the network whose answers are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from pictures import disc
from polypmeter.detection.outputs import FrameOutputs
from polypmeter.detection.segmenter import Segmenter, region_masks
from polypmeter.detection.thorough import thorough_pass
from polypmeter.media.masks import resize, resize_mask
from polypmeter.pipeline.observer import Observer
from polypmeter.pipeline.options import Options
from polypmeter.research.evaluation.metrics import dice
from polypmeter.results import Frame


def found(probability):
    return region_masks(probability, 0.42, 0.6)


def short_sighted(rgb):
    """Takes white for polyp, but is sure only where that fills enough of the picture."""
    white = resize(rgb[..., 0], 224, 224) / np.float32(255)
    return FrameOutputs(white * (1 if white.mean() > 0.015 else 0.3), white)


@pytest.mark.parametrize(("x", "y"), [(300, 200), (30, 30), (570, 300)])
def test_a_second_look_finds_a_small_polyp_where_it_lies(x, y):
    polyp = disc((480, 600), x, y, 22)
    rgb = np.dstack([polyp * np.uint8(255)] * 3)
    assert short_sighted(rgb).probability.max() < 0.5
    probability = thorough_pass(short_sighted, found, rgb).probability
    assert dice(probability > 0.4, resize_mask(polyp, *probability.shape)) > 0.88


def test_it_takes_a_few_runs_however_many_places_are_suspect():
    specks = sum(disc((480, 600), x, y, 8) for x in range(50, 600, 100) for y in range(50, 480, 100))
    runs = []
    thorough_pass(lambda rgb: runs.append(1) or short_sighted(rgb), found, np.dstack([np.uint8(255 * specks)] * 3))
    assert 2 < len(runs) <= 8


def test_a_place_that_is_named_gets_the_only_second_look():
    polyp, other, runs = disc((480, 600), 450, 350, 22), disc((480, 600), 100, 100, 25), []
    rgb = np.dstack([(polyp | other) * np.uint8(255)] * 3)
    probability = thorough_pass(lambda rgb: runs.append(1) or short_sighted(rgb), found, rgb, polyp).probability
    assert len(runs) == 4
    assert dice(probability > 0.5, resize_mask(polyp, *probability.shape)) > 0.8


@pytest.mark.parametrize(("near_share", "is_completed"), [(0.35, True), (0.0, False), (0.8, False)])
def test_a_far_look_completes_a_piece_of_a_large_lesion_and_nothing_else(near_share, is_completed):
    def long_sighted(rgb):
        """Red is the lesion, and green the piece of it that is seen from near. From afar it is less sure."""
        red, green, blue = resize(rgb, 224, 224).transpose(2, 0, 1) / np.float32(255)
        return FrameOutputs(0.9 * green if blue.all() else 0.65 * red, red)

    lesion = disc((480, 600), 330, 220, 210)
    piece = disc((480, 600), 330, 220, round(210 * near_share**0.5)) & bool(near_share)
    rgb = np.dstack([lesion, piece, np.ones_like(lesion)]) * np.uint8(255)
    probability = thorough_pass(long_sighted, found, rgb).probability
    expected = resize_mask(lesion if is_completed else piece, *probability.shape)
    assert np.mean((probability > 0.42) != expected) < 0.02
    assert all(probability[mask].mean() > 0.88 for mask in found(probability))


@pytest.mark.parametrize(("model", "runs"), [("accurate", 4), ("depthpolyp", 2)])
def test_only_the_network_that_gains_by_it_looks_from_afar(model, runs):
    segmenter, seen = Segmenter(model), []
    segmenter.run = lambda rgb: seen.append(1) or short_sighted(rgb)
    segmenter.predict(np.dstack([disc((480, 600), 300, 240, 130) * np.uint8(255)] * 3), thorough=True)
    assert len(seen) == runs


@pytest.mark.parametrize("agrees", [True, False])
def test_it_confirms_a_track_or_takes_its_confidence_away(frames, agrees):
    class Second(Segmenter):
        def predict(self, view_rgb, thorough=False, place=None):
            outputs = super().predict(view_rgb)
            return replace(outputs, probability=outputs.probability * (agrees or not thorough))

    observer = Observer(Options(), Second("depthpolyp"))
    for index, rgb in enumerate(frames[7:]):
        observer.feed(Frame(index, index / 5, rgb))
    (quick,), (checked,) = observer.provisional().tracklets.values(), observer.observations().tracklets.values()
    assert quick.confidence > 0.7
    assert (checked.confidence > 0.7) == agrees
    assert sum(one.is_confirmed for one in checked.keyframes) == agrees


def test_it_checks_further_keyframes_while_the_two_passes_differ(frames):
    class Wider(Segmenter):
        def predict(self, view_rgb, thorough=False, place=None):
            outputs = super().predict(view_rgb)
            return replace(outputs, probability=cv2.dilate(outputs.probability, np.ones((1 + 20 * thorough,) * 2)))

    observer = Observer(Options(), Wider("depthpolyp"))
    for index, rgb in enumerate(frames[7:]):
        observer.feed(Frame(index, index / 5, rgb))
    (checked,) = observer.observations().tracklets.values()
    assert sum(one.is_confirmed for one in checked.keyframes) == 3
