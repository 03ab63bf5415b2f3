"""Nothing from outside the body is a polyp, and the time there is told."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import polypmeter
from pictures import tissue, write_video
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.recogniser import Recogniser
from polypmeter.media.stills import read_image, write_image
from polypmeter.pipeline.outside import OutsideWatcher
from polypmeter.research.training.recogniser_data import photographs
from polypmeter.results import Frame

SHAPE = (224, 280, 3)


def card(colour=(20, 30, 140)):
    rgb = np.full(SHAPE, colour, np.uint8)
    for line, text in enumerate(["ENDOSCOPY UNIT", "DOE JANE", "1961-02-03"]):
        cv2.putText(rgb, text, (20, 70 + 40 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    return rgb


def bars():
    colours = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1)]
    return np.ascontiguousarray(np.broadcast_to(191 * np.uint8(colours).repeat(40, 0), SHAPE))


@pytest.fixture(scope="module")
def procedure(frames, tmp_path_factory):
    """At 5 frames a second: a card, the polyp from 2 s, colour bars from 5 s, the polyp again from 12 s, no signal
    from 15 s."""
    pictures = [card()] * 10 + frames + [bars()] * 35 + frames[::-1] + [np.zeros(SHAPE, np.uint8)] * 10
    return write_video(tmp_path_factory.mktemp("outside") / "procedure.mp4", pictures, rate=5)


@pytest.mark.parametrize("model", ["accurate", "depthpolyp"])
def test_with_any_segmenter_the_spans_are_found_and_the_polyp_is_one_with_two_visits(procedure, model):
    analysis = polypmeter.analyze(procedure, model=model)
    assert np.array(analysis.outside_s) == pytest.approx(np.array([(0, 2), (5, 12), (15, 17)]), abs=0.25)
    assert analysis.inside_s == pytest.approx(6, abs=0.5)
    (polyp,) = analysis.polyps
    assert len(polyp.visits) == 2
    assert all(analysis.is_inside(seen.time_s) for seen in polyp.frames)


def test_only_the_time_from_start_to_end_is_analysed(procedure):
    (polyp,) = polypmeter.analyze(procedure, start_s=11, end_s=14, model="depthpolyp").polyps
    assert 12 <= polyp.first_s < polyp.last_s <= 14
    with pytest.raises(polypmeter.InputError, match="after its last frame"):
        polypmeter.analyze(procedure, start_s=60)


def test_a_phantom_can_be_called_inside():
    for all_inside, spans in ((False, 1), (True, 0)):
        analyzer = polypmeter.Analyzer(model="depthpolyp", all_inside=all_inside)
        for time_s in range(3):
            analyzer.feed(bars(), time_s)
        assert len(analyzer.finish().outside_s) == spans


def test_a_still_from_outside_has_no_polyp_and_says_so(cli, frames, tmp_path):
    write_image(tmp_path / "card.png", card((200, 120, 110)))
    outcome = cli("segment", tmp_path / "card.png", "-o", tmp_path / "out")
    assert outcome.status == 0 and "outside the body" in outcome.out and "--all-inside" in outcome.out
    assert not read_image(tmp_path / "out/masks/card.png").any()
    assert not polypmeter.segment(frames[10], quick=True).is_outside


@pytest.mark.parametrize("colour", [(230, 60, 40), (200, 110, 90), (190, 160, 40)], ids=["blood", "wall", "stool"])
def test_a_lens_against_the_wall_is_inside(colour):
    glow = np.linspace(1, 0.7, SHAPE[1])[:, None] * colour
    assert Recogniser().inside(np.ascontiguousarray(np.broadcast_to(glow.astype(np.uint8), SHAPE))) > 0.5
    assert Recogniser().inside(tissue()) > 0.5


def test_real_photographs_give_no_polyp(shared):
    kinds = photographs(shared / "data/outside-the-body", for_tuning=True)
    held_out = [path for paths in kinds.values() for path in paths[::8]]
    assert len(held_out) > 10
    assert [path.name for path in held_out if polypmeter.measure(path)] == []


class Told:
    """Answers with the brightness of the picture."""

    def inside(self, rgb):
        return float(rgb.mean()) / 255


def spans(probabilities, fps=5):
    watcher, view = OutsideWatcher(Told()), FieldOfView.from_box((0, 0, 32, 32))
    for index, inside in enumerate(probabilities):
        watcher.is_outside(Frame(index, index / fps, np.full((32, 32, 3), round(255 * inside), np.uint8)), view)
    return [(round(first, 1), round(last, 1)) for first, last in watcher.spans(len(probabilities) / fps)]


def test_one_doubtful_frame_makes_no_span_and_breaks_none():
    assert spans([1] * 10 + [0.1] + [1] * 10) == []
    assert spans([1] * 10 + [0.01] * 10 + [0.9] + [0.01] * 9 + [1] * 10) == [(2, 6)]


def test_a_span_that_no_change_of_colour_announced_starts_just_after_the_last_frame_known_inside():
    answers = iter([1, 1, 0.01, 0.01, 0.01])
    watcher = OutsideWatcher(SimpleNamespace(inside=lambda rgb: next(answers)), guards_privacy=False)
    for index in range(27):
        watcher.is_outside(Frame(index, index / 5, np.zeros((32, 32, 3), np.uint8)), FieldOfView.from_box((0, 0, 9, 9)))
    assert watcher.spans(5.4) == ((2.1, 5.4),)


@pytest.mark.parametrize(
    ("probabilities", "guards_privacy", "skipped"),
    [
        ([1, 0.1, 0.1, 1], False, [0, 0, 0, 0]),
        ([1, 0.1, 0.1, 1], True, [0, 1, 1, 0]),
        ([1, 0, 0, 1], False, [0, 1, 1, 0]),
        ([0.1, 1], False, [1, 0]),
    ],
)
def test_a_frame_in_doubt_is_searched_unless_privacy_is_at_stake(probabilities, guards_privacy, skipped):
    watcher, view = OutsideWatcher(Told(), guards_privacy), FieldOfView.from_box((0, 0, 32, 32))
    shown = [np.full((32, 32, 3), round(255 * inside), np.uint8) for inside in probabilities]
    assert [watcher.is_outside(Frame(index, index, rgb), view) for index, rgb in enumerate(shown)] == skipped
