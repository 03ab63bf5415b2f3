import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pictures import disc, on_screen, tissue
from polypmeter import UsageError
from polypmeter.media.masks import resize, resize_mask
from polypmeter.media.view import View, find_view
from polypmeter.results import size_class
from polypmeter.sizing import geometry
from polypmeter.sizing.descriptors import describe
from polypmeter.sizing.inputs import TOKENS, points_on
from polypmeter.sizing.lenses import PRESETS, load_lens
from polypmeter.sizing.sizer import Sizer, aggregate
from polypmeter.sizing.views import GoodViews, PolypView

SHAPE = (480, 600)
LENS = PRESETS["generic"]
RAYS = LENS.rays(np.dstack(np.meshgrid(np.arange(600), np.arange(480))), 600, 480)


@pytest.mark.parametrize(
    ("mm", "expected"), [(5.49, "<=5"), (5.5, "6-9"), (9.49, "6-9"), (9.5, "10-19"), (19.49, "10-19"), (19.5, ">=20")]
)
def test_classes_round_half_up(mm, expected):
    assert size_class(mm) == expected


def view_of(rgb, mask, view=None):
    view = view or find_view(rgb)
    return PolypView.of(view.cut_out(rgb), view, view.crop(mask), np.full((8, 8), 0.5))


def polyp_picture(x=300, radius=70):
    mask = disc(SHAPE, x, 240, radius)
    return np.where(mask[..., None], tissue(*SHAPE) // 3 * 2, tissue(*SHAPE)), mask


def descriptors(rgb, mask):
    seen = view_of(rgb, mask)
    return describe(seen.rgb, seen.mask, seen.view_share)


def test_descriptors_of_known_shapes():
    rgb, mask = polyp_picture()
    round_one = descriptors(rgb, mask)
    assert round_one[:6] == pytest.approx((np.pi * (70 / 480) ** 2, mask.mean(), 140 / 480, 1, 1, 1), rel=0.02)
    ellipse = cv2.ellipse(np.zeros(SHAPE, np.uint8), (300, 240), (120, 60), 45, 0, 360, 1, -1) > 0
    assert descriptors(rgb, ellipse)[3:6] == pytest.approx((1, 2, 0.8), rel=0.03)
    assert descriptors(cv2.GaussianBlur(rgb, (0, 0), 6), mask).boundary_sharpness < round_one.boundary_sharpness / 2


@pytest.mark.parametrize("scale", [0.6, 1, 2.25])
def test_descriptors_ignore_resolution_and_border(scale):
    rgb, mask = polyp_picture()
    screen, moved = on_screen(rgb), np.pad(mask, ((20, 20), (200, 30)))
    size = round(screen.shape[1] * scale), round(screen.shape[0] * scale)
    changed, plain = descriptors(resize(screen, *size), resize_mask(moved, *size)), descriptors(rgb, mask)
    assert changed[:6] == pytest.approx(plain[:6], rel=0.03)
    assert changed.boundary_sharpness == pytest.approx(plain.boundary_sharpness, rel=0.12)


@given(st.integers(0, 2**32), st.floats(0.002, 0.9))
def test_tokens_lie_on_the_polyp_whatever_its_shape(seed, share):
    mask = np.random.default_rng(seed).random((30, 40)) < share
    mask[3, 4] = True
    x, y = points_on(mask).T
    assert len(x) == TOKENS
    assert mask[y, x].all()


def ball(centre_mm, diameter_mm):
    """Mask and z-depth of a ball before a far wall."""
    middle = RAYS @ centre_mm
    chord = (diameter_mm / 2) ** 2 - (np.dot(centre_mm, centre_mm) - middle**2)
    return chord > 0, np.where(chord > 0, middle - np.sqrt(chord.clip(0)), 60) * RAYS[..., 2]


@pytest.mark.parametrize("centre_mm", [(0, 0, 25), (14, 6, 20)])
def test_depth_gives_the_true_size_even_when_the_outline_slips_onto_the_wall(centre_mm):
    mask, depth_mm = ball(np.array(centre_mm, float), 8)
    assert geometry.from_depth(mask, LENS, depth_mm) == pytest.approx(8, rel=0.04)
    assert geometry.from_depth(np.roll(mask, 3, 1), LENS, depth_mm) == pytest.approx(8, rel=0.08)
    assert geometry.from_depth(mask, LENS, depth_mm * 0) is None


def test_a_distance_gives_one_size_wherever_the_polyp_lies_in_the_view():
    sizes = [geometry.from_distance(ball(np.array(at), 8)[0], LENS, 21) for at in ([0, 0, 25.0], [15, 0, 20.0])]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.02)
    assert sizes[0] == pytest.approx(8, rel=0.12)


def test_a_reference_scales_the_outline():
    ends = np.array([[280, 300], [320, 300]])
    assert geometry.from_reference(disc(SHAPE, 300, 240, 40), LENS, ends, 2.5) == pytest.approx(5, rel=0.03)


def test_learned_sizes_take_the_75th_percentile_and_measured_ones_the_median():
    assert aggregate([1, 2, 3, 4, 9], "learned") == 4
    assert aggregate([1, 2, 3, 4, 9], "depth") == 3


def test_a_cut_polyp_is_a_lower_bound_and_a_speck_or_a_blur_has_no_size():
    sizer = Sizer()
    whole, _ = sizer.size([view_of(*polyp_picture())])
    assert whole.low_mm < whole.mm < whole.high_mm
    cut, _ = sizer.size([view_of(*polyp_picture(x=20))])
    assert cut.lower_bound
    assert cut.high_mm is None
    assert sizer.size([view_of(*polyp_picture(radius=2))]) == (None, "only a few pixels across in every view")
    rgb, mask = polyp_picture()
    assert sizer.size([view_of(cv2.GaussianBlur(rgb, (0, 0), 25), mask)]) == (None, "too blurred in every view")


@pytest.mark.parametrize(("whole_frames", "is_cut"), [(1, True), (5, False)])
def test_whole_views_decide_unless_they_are_a_passing_slip(whole_frames, is_cut):
    whole, cut = (view_of(*polyp_picture(x), View.from_box((0, 0, 600, 480))) for x in (300, 20))
    views = GoodViews()
    for index in range(60):
        views.add(whole if index < whole_frames else cut, index, index / 5, 0.2, 0.9)
    assert {kept.view.is_cut for kept in views.chosen()} == {is_cut}
    assert len(views.chosen()) <= 12


def test_published_calibrations_load_and_the_presets_agree_with_them(shared, tmp_path):
    pixels = np.array([[675, 540], [1000, 540], [300, 200]])
    for name, fields in json.loads((shared / "data/lenses.json").read_text()).items():
        (tmp_path / "lens.json").write_text(json.dumps(fields))
        rays = load_lens(tmp_path / "lens.json").rays(pixels, 1350, 1080)
        assert rays == pytest.approx(LENS.rays(pixels, 1350, 1080), abs=0.06)
        if name == "c3vd_v1_scaramuzza":
            assert rays == pytest.approx(PRESETS["cf-hq190l"].rays(pixels, 1350, 1080), abs=1e-5)


def test_a_lens_file_names_what_it_lacks(tmp_path):
    (tmp_path / "lens.json").write_text('{"width": 100, "height": 80, "cx": 50}')
    with pytest.raises(UsageError, match="'cy' is missing"):
        load_lens(tmp_path / "lens.json")
