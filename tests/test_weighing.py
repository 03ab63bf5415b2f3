"""Every view counts towards a size, and evidence that disagrees widens its interval. The size model is stood in for."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pictures import disc, tissue
from polypmeter.deciding.views import views_of
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.sheaths import Sheath
from polypmeter.media.masks import to_polygons
from polypmeter.media.size_labels import SizeLabel
from polypmeter.parameters import DEFAULTS
from polypmeter.reports.reason_wording import size_lines
from polypmeter.research.networks.whole_sizer import _corrected_mm
from polypmeter.research.simulation.sample import corrected_mm
from polypmeter.research.training.size_data import taught_by
from polypmeter.results import CLASS_CUTS_MM, Detection
from polypmeter.sizing.intervals import fit_correction, holding_in_each_class
from polypmeter.sizing.lenses.files import PRESETS
from polypmeter.sizing.sizer import Sizer
from polypmeter.sizing.source import Measured
from polypmeter.sizing.sources import instrument
from polypmeter.tracking.contact import moves_with_the_polyp
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.scale_cues import ScaleCues
from polypmeter.tracking.selection import KeyframeSelector, thinned
from polypmeter.tracking.tracklets import TrackedOutline, Tracklet

SHAPE = (200, 250)
VIEW = FieldOfView.from_box((0, 0, 250, 200))
READS_MM = {}


def view(mm, radius=15, x=125, confidence=0.98):
    """A keyframe that the size model takes for `mm`."""
    mask = disc(SHAPE, x, 100, radius)
    rgb = np.where(mask[..., None], tissue(*SHAPE) // 3 * 2, tissue(*SHAPE))
    seen = Detection(0, 0.0, tuple(to_polygons(mask)), confidence, len(READS_MM))
    READS_MM[seen.track] = mm
    return Keyframe.of(seen, SHAPE, VIEW, rgb, np.full((8, 8), 0.5))


PIECE, MASS, LOBES = view(4), view(20, 110, confidence=0.94), view(16, 50, confidence=0.94)
LEAVING, NEAR = view(3, x=5), view(5.5, 60, x=40)


def at(keyframe, index):
    return replace(keyframe, detection=replace(keyframe.detection, index=index, time_s=index / 5))


def tracklet(views):
    selector, views = KeyframeSelector(), [at(one, index) for index, one in enumerate(views)]
    for one in views:
        selector.add(one)
    outlines = tuple(TrackedOutline.of(one, 0.2) for one in views)
    return Tracklet(1, 0.9, outlines, selector.keyframes(outlines))


@pytest.fixture(scope="module")
def sized():
    sizer = Sizer()
    sizer.learned_mm = lambda keyframe: READS_MM[keyframe.detection.track]

    def size(seen, drawn=()):
        views = views_of([seen if isinstance(seen, Tracklet) else tracklet(seen)], DEFAULTS, drawn)
        size, _, reasons = sizer.size(views.keyframes, PRESETS["generic"], views.instrument, views.bounds)
        assert size_lines([*reasons, *views.reasons])
        assert size.low_mm <= size.mm <= (size.high_mm or np.inf)
        return size

    return size


@pytest.mark.parametrize("pieces", [1, 4, 30])
@pytest.mark.parametrize("kept", [lambda one: one, thinned])
def test_whole_pieces_do_not_beat_views_that_the_lesion_overflows(sized, pieces, kept):
    size = sized(kept(tracklet([PIECE] * pieces + [MASS] * 20)))
    assert (size.lower_bound, size.mm > 15) == (True, True)


def test_clear_pieces_do_not_beat_larger_outlines_of_the_whole(sized):
    size = sized([PIECE] * 40 + [replace(LOBES, grade=replace(LOBES.grade, quality=0))] * 20)
    assert size.low_mm < 4 < 10 < size.mm < size.high_mm


def test_a_glimpse_of_something_larger_widens_the_interval_and_hardly_moves_the_size(sized):
    size, alone = sized([PIECE] * 50 + [MASS] + [PIECE] * 50), sized([PIECE] * 100)
    assert size.mm == pytest.approx(alone.mm, rel=0.05)
    assert alone.high_mm < 7 < 17 < size.high_mm


def test_a_small_polyp_that_leaves_the_view_or_is_passed_close_by_stays_small(sized):
    assert sized([PIECE] * 5 + [LEAVING] * 30) == sized([PIECE] * 5)
    passed = sized([PIECE] * 20 + [NEAR] * 8)
    assert (passed.lower_bound, passed.size_class) == (False, "<=5")


def test_a_lower_bound_is_no_less_than_the_one_whole_view(sized):
    assert sized([LOBES] + [LEAVING] * 30).mm > 10


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(0, 12))
def test_no_interval_leaves_out_a_mass_that_was_seen(sized, kinds, place):
    others = [(PIECE, LEAVING, NEAR, LOBES)[kind] for kind in kinds]
    size = sized([*others[:place], MASS, *others[place:]])
    assert size.mm > 10 if size.lower_bound else size.high_mm > 15


def test_a_view_full_of_lesion_is_never_called_small(sized):
    far, middling, full = (sized([view(4.5, radius)] * 4) for radius in (10, 33, 70))
    assert far.high_mm < 10 < middling.high_mm
    assert far.mm < middling.mm < 6 < 10 < full.mm
    assert full.low_mm == far.low_mm  # It may still be a small polyp at the lens.


@pytest.mark.parametrize(("mm", "radius"), [(4, 10), (4, 35), (4, 70), (25, 70)])
def test_the_exported_graph_and_its_sample_correct_a_size_as_the_sizer_does(sized, mm, radius):
    one, record = view(mm, radius), Sizer().record
    expected = corrected_mm(record, np.log(mm), one.picture())
    graph = _corrected_mm(torch.tensor([np.log(mm)]), torch.tensor(one.width), record.stills["learned"])
    size = sized([one])
    assert [size.mm, size.low_mm, size.high_mm] == pytest.approx(expected, abs=0.25)
    assert graph[0].tolist() == pytest.approx(expected, rel=0.02)


def test_an_unsure_outline_raises_the_high_end_alone(sized):
    sure, unsure = (sized([view(5, confidence=confidence)] * 4) for confidence in (0.97, 0.75))
    assert (unsure.low_mm, unsure.mm) == (sure.low_mm, sure.mm)
    # One real outline in twenty of that confidence has two thirds of its polyp's width, or less.
    assert np.log(unsure.high_mm / sure.mm) == pytest.approx(np.hypot(*np.log([sure.high_mm / sure.mm, 1.5])), abs=0.05)


def test_one_drawn_outline_outweighs_all_of_the_models(sized):
    assert sized([PIECE] * 30, [at(LOBES, 3)]) == sized([LOBES])
    assert sized([LOBES] * 30, [at(PIECE, 3)]) == sized([PIECE])
    assert sized([PIECE] * 30, [at(MASS, 3)]).lower_bound
    assert sized([LOBES] * 30, [at(LEAVING, 3)]) == sized([LOBES] * 30)  # A part is no evidence against the whole.
    assert sized([MASS] * 30, [at(LEAVING, 3)]) == sized([LEAVING])
    assert sized([LOBES] * 30, [at(view(1, radius=1), 3)]) == sized([LOBES] * 30)  # A speck cannot be sized.
    against = sized([MASS] * 30, [at(PIECE, 3)])
    assert (against.mm, against.high_mm > 15) == (sized([PIECE]).mm, True)


def rest(mm, sway_px, follows):
    """Four frames of a tip at a polyp that moves in the picture."""
    for step in range(4):
        x, side = 125 + step * sway_px, np.array([[0, 60], [0, 5.0]])
        tip_xy = np.array([x if follows else 125, 110.0])
        sheath = Sheath(tip_xy + side - (8, 0), tip_xy + side + (8, 0), tip_xy)
        yield replace(view(mm, x=x), cues=ScaleCues(sheath=sheath, contact="resting"))


def test_a_tip_touches_if_it_moves_with_the_polyp_and_a_still_picture_proves_nothing():
    touching, hovering, frozen = (
        [at(one, index) for index, one in enumerate(rest(5, *how))] for how in ((2, True), (2, False), (0, True))
    )
    assert [moves_with_the_polyp(one, DEFAULTS) for one in (touching, hovering, frozen)] == [True, False, False]


def test_a_ruler_needs_contact_to_lower_a_size_and_the_interval_covers_what_contradicts_it(sized, monkeypatch):
    def by_ruler(ruler_mm, follows=True, before=()):
        def contact(keyframe, tools):
            return instrument._Touch(keyframe, Measured(ruler_mm, ruler=instrument._ruler(keyframe, tools)), 15)

        monkeypatch.setattr(instrument, "_contact", contact)
        return sized([*before, *rest(10, 2, follows)])

    learned = by_ruler(7, follows=False)
    assert [one.scale_source for one in (learned, by_ruler(7), by_ruler(12, False))] == ["learned", *["instrument"] * 2]
    assert by_ruler(7).high_mm < learned.high_mm == by_ruler(4.2).high_mm
    larger = by_ruler(35)
    assert (larger.mm > 30, larger.low_mm) == (True, learned.low_mm)
    overflowing = by_ruler(7, before=[MASS] * 20)
    assert (overflowing.lower_bound, overflowing.mm > 15) == (True, True)


def test_intervals_are_widened_until_they_hold_in_each_class():
    rng = np.random.default_rng(0)
    truths = np.r_[rng.lognormal(np.log(5), 0.6, 600), rng.uniform(20, 40, 60)]
    estimates = 5 * (truths / 5) ** 0.8 * rng.lognormal(0, 0.2, len(truths))
    mixed = fit_correction(estimates[:600], truths[:600], range(600), "", rescale=False)

    def least_held(fit):
        held = (fit.low_factor * estimates <= truths) & (truths <= fit.high_factor * estimates)
        return min(held[np.digitize(truths, CLASS_CUTS_MM) == one].mean() for one in range(4))

    widened = holding_in_each_class(mixed, estimates, truths, np.arange(len(truths)))
    assert least_held(mixed) < 0.7 < 0.88 <= least_held(widened) < 0.93
    assert holding_in_each_class(mixed, estimates[-10:], truths[-10:], np.arange(10)) == mixed


def test_a_cut_view_teaches_a_range_if_the_recipe_asks():
    label = SizeLabel(30, 30)
    assert [taught_by(one, label, 0.6) for one in (LOBES, MASS)] == [label, SizeLabel(18, 30)]
    assert taught_by(MASS, label, None) is None
