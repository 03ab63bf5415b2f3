import pytest

import polypmeter


@pytest.fixture
def polyps_in(shared):
    return lambda name: polypmeter.analyze(shared / f"data/clips/{name}.mp4").polyps


def test_a_whole_polyp_is_found_once_and_sized(polyps_in):
    (polyp,) = polyps_in("seq22")
    assert polyp.size.low_mm < polyp.size.mm < polyp.size.high_mm


def test_a_polyp_that_the_edge_always_cuts_is_a_lower_bound(polyps_in):
    (polyp,) = polyps_in("seq19")
    assert polyp.size.lower_bound


def test_two_polyps_stay_two(polyps_in):
    assert len(polyps_in("seq21")) >= 2


def test_a_fold_is_no_polyp(polyps_in):
    assert polyps_in("seq1") == ()
