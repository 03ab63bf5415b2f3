"""A recorder moves or shrinks the view part-way."""

import cv2
import numpy as np
import pytest

import polypmeter
from outputs import rows
from pictures import write_video
from polypmeter.media.stills import read_image
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.screen import ScreenWatcher
from polypmeter.store.observations_file import read_observations
from reviewing import act

FIRST, MOVED, SHRUNK = (40, 16, 320, 240), (190, 16, 470, 240), (290, 40, 458, 174)


def on_screen(rgb, box_xyxy, border=0, inset=None):
    x0, y0, x1, y1 = box_xyxy
    screen, view = np.full((256, 480, 3), border, np.uint8), cv2.resize(rgb, (x1 - x0, y1 - y0), None, 0, 0, 3)
    screen[y0:y1, x0:x1] = np.where(view.max(2)[..., None] > 8, view, border)
    if inset is not None:
        screen[140:220, 20:120] = cv2.resize(inset, (100, 80))
    return screen


def watched(screens, **options):
    watcher = ScreenWatcher(Options(**options))
    for index, rgb in enumerate(screens):
        watcher.follow(rgb, index / 5)
        watcher.see(rgb, index / 5)
    return watcher


@pytest.mark.parametrize("border", [0, 70])
@pytest.mark.parametrize("box_xyxy", [MOVED, SHRUNK])
def test_the_view_is_found_again_at_once_and_when_it_comes_back(frames, box_xyxy, border):
    boxes = [FIRST] * 5 + [box_xyxy] * 5 + [FIRST] * 5
    screens = [
        on_screen(rgb, box, border, None if box == FIRST else rgb) for rgb, box in zip(frames, boxes, strict=True)
    ]
    history = watched(screens).history()
    assert history.starts_s == (0, 1, 2)
    assert np.array([view.box_xyxy for view in history.views]) == pytest.approx(np.array(boxes[::5]), abs=3)


def test_darkness_round_a_lit_polyp_and_one_odd_frame_move_nothing(frames):
    y, x = np.mgrid[-1:1:224j, -1:1:280j]
    lights = [np.clip((reach - np.hypot(x, y)) * 6, 0, 1)[..., None] for reach in (0.6, 0.8, 1)] + [
        (x < 0.3)[..., None]
    ]
    dark = [np.uint8(rgb * light) for rgb, light in zip(frames[5:], lights * 2, strict=False)]
    screens = [on_screen(rgb, FIRST) for rgb in (*frames[:5], *dark, *frames[13:])]
    assert not watched([*screens, on_screen(frames[0], MOVED), *screens[:2]]).history().has_moved


def test_a_part_of_the_view_that_is_first_lit_late_still_joins_it(frames):
    whole = [on_screen(rgb, FIRST) for rgb in frames] * 14
    early = [rgb * (np.arange(480) < 260)[:, None] for rgb in whole[:50]]
    assert watched(early).view.box_xyxy[2] == pytest.approx(260, abs=3)
    assert watched([*early, *whole]).view.box_xyxy == pytest.approx(FIRST, abs=3)


def test_a_view_that_was_given_stays_and_one_that_moved_is_too_uncertain_to_show_under_a_pseudonym(frames):
    screens = [on_screen(rgb, FIRST if index < 8 else SHRUNK) for index, rgb in enumerate(frames)]
    assert not watched(screens, view_xyxy=FIRST).history().has_moved
    assert not watched(screens[:8], pseudonymized=True).blanking().withholds_pictures
    assert watched(screens, pseudonymized=True).blanking().withholds_pictures


def test_the_polyp_is_not_lost_cut_or_resized(cli, frames, tmp_path):
    (tmp_path / "videos").mkdir()
    # All three get the shrunk view's detail, since the size model reads blur too.
    frames = [cv2.resize(rgb, (168, 134), interpolation=cv2.INTER_AREA) for rgb in frames]
    for name, box in (("steady", FIRST), ("moved", MOVED), ("shrunk", SHRUNK)):
        later = [on_screen(rgb, box, inset=None if box == FIRST else frames[0]) for rgb in frames[9:]]
        write_video(tmp_path / f"videos/{name}.mp4", [*(on_screen(rgb, FIRST) for rgb in frames[6:9]), *later], rate=5)
    out = tmp_path / "out"
    assert cli("analyze", tmp_path / "videos", "--model", "depthpolyp", "--coco", "--workers", 1, "-o", out).status == 0
    moved, shrunk, steady = rows(out / "polyps.csv")
    for row in (moved, shrunk):
        assert (row["last_s"], row["lower_bound"]) == (steady["last_s"], steady["lower_bound"])
        assert float(row["size_mm"]) == pytest.approx(float(steady["size_mm"]), rel=0.1)
    steady_widths, *others = (
        [keyframe.width for one in read_observations(out / name).tracklets.values() for keyframe in one.keyframes]
        for name in ("steady", "moved", "shrunk")
    )
    assert others == [pytest.approx(steady_widths, rel=0.03)] * 2

    analysis = polypmeter.load(out / "shrunk")
    assert [move.time_s for move in analysis.view_moves] == [0, 0.6]
    picture = read_image(out / "shrunk/images/000008.jpg")
    assert picture[150:210, 50:110].max() < 10 < picture[90:120, 350:400].mean()  # Not the inset, but the view.

    # An outline that a reviewer draws is sized in the view of its own moment.
    for seen in analysis.polyps[0].frames[-3:]:
        polygon = seen.polygons[0] - analysis.view_polygon.min(0) + (2, 0)
        table = act(out, "outline", 1, recording="shrunk", index=seen.index, polygon=polygon.tolist())
    assert float(table[1]["reviewed_size_mm"]) == pytest.approx(float(steady["size_mm"]), rel=0.2)
