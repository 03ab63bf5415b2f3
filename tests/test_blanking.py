"""No picture of a pseudonymized recording shows a name, and none of any recording is from outside the body."""

import json
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pydicom
import pytest

import polypmeter
from outputs import rows
from pictures import on_screen, write_video
from polypmeter.detection.blanking import BlankedView
from polypmeter.media.opening import open_recording
from polypmeter.media.stills import read_image, write_image
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.screen import ScreenWatcher
from polypmeter.reports.drawing import draw_outline
from screens import BORDERS, Screen
from traces import NAMES, pictures_in, put_back, trace

NO_TRACE = 0.1
EXPORTS = "--overlay", "--dicom", "--coco", "--model", "depthpolyp"
WRITTEN_OVER = Screen(over_xy=(0.05, 0.2))


def watched(screens, **options):
    watcher = ScreenWatcher(Options(pseudonymized=True, **options))
    for index, rgb in enumerate(screens):
        watcher.see(rgb, index * 0.4)
    return BlankedView.of(watcher.view, watcher.blanking())


def shown(screens, view):
    return [put_back(view.cut_out(rgb), view.box_xyxy, rgb.shape) for rgb in screens]


def strongest_trace(pair, **options):
    """Of each frame's own name, in the pictures that may be shown of two recordings."""
    pictures = [shown(screens, watched(screens, **options)) for screens in pair]
    return max(map(trace, zip(*pictures, strict=True), zip(*pair, strict=True)))


def saved(path, screens, rate=5):
    if len(screens) == 1:
        write_image(path.with_suffix(".png"), screens[0])
        return path.with_suffix(".png")
    return write_video(path.with_suffix(".mp4"), screens, rate=rate, preset="ultrafast", crf="18")


@pytest.fixture
def analysed(cli, tmp_path):
    def analyse(screens, *flags, rate=5, pseudonymize=True, status=0):
        """The recording's folder, and what the command said."""
        number = len(list(tmp_path.glob("out*")))
        out, key = tmp_path / f"out{number}", ("--pseudonymize", "--key", tmp_path / f"key{number}.json")
        said = cli("analyze", saved(tmp_path / "a", screens, rate), "-o", out, *EXPORTS, *flags, *key * pseudonymize)
        assert said.status == status, said.err
        return next(out.glob("*/result.json")).parent, said

    return analyse


def traces_in_outputs(analysed, pair, **how):
    """By the kind of file, for those that hold a picture."""
    # The size label and the caliper are strokes too: a pixel's shift of one over a name's place would pass for a trace.
    with (
        patch("polypmeter.reports.frames.draw_outline", lambda rgb, polygons, _label: draw_outline(rgb, polygons)),
        patch("polypmeter.reports.drawing.draw_caliper"),
    ):
        one, other = (pictures_in(analysed(screens, **how)[0], screens[0].shape) for screens in pair)
    # The name has one place on a card, and others on the rest.
    written = [(pair[0][index], pair[1][index]) for index in {0, len(pair[0]) // 2, len(pair[0]) - 1}]
    return {
        kind: max(trace(pictures, screens) for pictures in zip(found, other[kind], strict=False) for screens in written)
        for kind, found in one.items()
        if found
    }


def test_without_pseudonyms_a_name_over_the_view_is_found_in_every_kind_of_output(analysed, frames):
    pair = [WRITTEN_OVER.frames(frames[7:], name) for name in NAMES]
    traces = traces_in_outputs(analysed, pair, pseudonymize=False)
    assert len(traces) == 6
    assert min(traces.values()) > 5 * NO_TRACE


@pytest.mark.parametrize("seed", (0, 3, 4))
def test_two_screens_that_differ_only_in_the_name_leave_no_trace_of_it_in_any_output(analysed, frames, seed):
    screen = Screen.random(seed)
    screen = replace(screen, over_xy=screen.over_xy or (-0.1, 0.3), card_at=min(screen.card_at, 4), card_frames=2)
    traces = traces_in_outputs(analysed, [screen.frames(frames[7:], name) for name in NAMES])
    assert len(traces) == 6
    assert max(traces.values()) < NO_TRACE, traces


def test_nor_does_a_still(analysed, frames):
    screen = replace(WRITTEN_OVER, border=BORDERS["navy"], inset="touching")
    traces = traces_in_outputs(analysed, [screen.frames(frames[-1:], name) for name in NAMES])
    assert len(traces) == 6
    assert max(traces.values()) < NO_TRACE, traces


@pytest.mark.parametrize("seed", (7, 8, 11, 21, 23, 24, *range(30, 36)))
@pytest.mark.parametrize("chosen", [np.s_[::2], np.s_[-1:]], ids=["video", "still"])
def test_nor_do_many_more_screens_in_what_may_be_shown_of_them(frames, seed, chosen):
    screen = Screen.random(seed)
    screen = replace(screen, card_frames=1) if len(frames[chosen]) > 1 else screen.as_still()
    assert strongest_trace([screen.frames(frames[chosen], name) for name in NAMES]) < NO_TRACE


@pytest.mark.parametrize("written", [np.s_[:2], np.s_[7:8], np.s_[-3:]], ids=["at first", "once", "at last"])
def test_a_name_that_comes_and_goes_is_blanked_too(frames, written):
    pair = [Screen().frames(frames, name) for name in NAMES]
    for screens, name in zip(pair, NAMES, strict=True):
        screens[written] = WRITTEN_OVER.frames(frames[written], name)
    assert strongest_trace(pair) < NO_TRACE


def test_a_given_view_has_its_text_blanked_even_in_the_corners(frames):
    screen = Screen(border=BORDERS["grey"], shape="round", over_xy=(-0.2, 0.02))
    pair = [screen.frames(frames[::3], name) for name in NAMES]
    assert strongest_trace(pair, view_xyxy=screen.box_xyxy(frames[0])) < NO_TRACE


def test_tissue_without_text_is_shown_as_it_is(frames):
    screens = Screen().frames(frames)
    view = watched(screens)
    assert not view.blanking.text_xyxy
    assert (view.cut_out(screens[5]) == view.crop(screens[5])).all(2)[view.mask].mean() > 0.99


def test_a_card_between_two_analysed_frames_is_black_in_the_overlay(analysed, frames):
    screen = Screen(card="picture", card_at=1, card_frames=1)
    folder, _ = analysed(screen.frames(frames[-4:]), rate=25, status=1)  # It is too short to find a polyp in.
    assert [frame.rgb.mean() < 1 for frame in open_recording(folder / "overlay.mp4")] == [0, 1, 0, 0, 0]


def test_an_uncertain_view_gives_sizes_but_no_picture_until_the_view_is_given(analysed, cli, frames, tmp_path):
    screen = Screen(border=BORDERS["grey"], is_shaded=True, shape="box")
    screens = screen.frames(frames[-1:])
    folder, said = analysed(screens)
    for words in (said.err, (folder / "report.html").read_text()):
        assert "pictures are withheld" in words
        assert "--view" in words
    assert float(rows(folder.parent / "polyps.csv")[0]["size_mm"]) > 0
    found = pictures_in(folder, screens[0].shape)
    assert not found["observations.zip"]
    assert not found["coco"]
    for kind, pictures in found.items():
        # Outlines are drawn on some.
        assert all(np.mean(picture.max(2) > 20) < (0.1 if "." in kind else 1e-9) for picture in pictures), kind
    assert "uncertain" in cli("inspect", tmp_path / "a.png", "-o", tmp_path / "view.png").out

    folder, said = analysed(screens, "--view", ",".join(map(str, screen.box_xyxy(frames[0]))))
    assert "withheld" not in said.err
    assert polypmeter.load(folder).polyps[0].best.rgb.mean() > 40


def test_inspect_marks_what_would_be_blanked(cli, frames, tmp_path):
    pair = [screen.frames(frames[7:]) for screen in (WRITTEN_OVER, Screen())]
    said = json.loads(cli("inspect", saved(tmp_path / "a", pair[0]), "-o", tmp_path / "view.png", "--json").out)
    assert said["view_is_certain"]
    assert 0.03 < said["blanked_share"] < 0.2
    drawn = read_image(tmp_path / "view.png").astype(int)
    is_ink = (pair[0][-1] != pair[1][-1]).any(2)
    assert (drawn[is_ink][:, 2] >= 127).all()
    assert drawn[150, 300, 2] < drawn[150, 300, 0]


def test_inspect_shows_no_letter_unless_asked(cli, frames, tmp_path):
    def steepest_in_the_name(*options):
        cli("inspect", tmp_path / "a.png", "-o", tmp_path / "view.png", *options)
        return np.abs(np.diff(read_image(tmp_path / "view.png")[10:60, 5:150].astype(int), axis=1)).max()

    write_image(tmp_path / "a.png", on_screen(frames[10]))
    assert steepest_in_the_name() < 3 < 50 < steepest_in_the_name("--show-text")


def test_blanking_leaves_the_size_as_it_was(analysed, frames):
    screens = replace(WRITTEN_OVER, over_xy=(0.05, 0.3)).frames(frames[7:])
    plain, blanked = (polypmeter.load(analysed(screens, pseudonymize=p)[0]).polyps[0] for p in (False, True))
    assert blanked.size.mm == pytest.approx(plain.size.mm, rel=0.1)  # As between two recorders.


def test_no_export_holds_a_picture_from_outside_the_body_even_without_pseudonyms(analysed, frames):
    folder, _ = analysed(Screen(card="plain", card_frames=3).frames([frames[0]] * 3), pseudonymize=False)
    assert [frame.rgb.mean() < 1 for frame in open_recording(folder / "overlay.mp4")] == [1, 1, 1, 0, 0, 0]
    assert not pydicom.dcmread(folder / "dicom/frame-000000.dcm").pixel_array.any()


@pytest.mark.parametrize("border", ["black", "grey", "navy"])
def test_a_cut_polyp_keeps_its_lower_bound_on_any_border(frames, border):
    (whole,) = polypmeter.measure(frames[-1], model="depthpolyp")
    middle_x = int(whole.polygons[0][:, 0].mean())
    cut = np.ascontiguousarray(frames[-1][:, : middle_x + 12])
    (bare,) = polypmeter.measure(cut, model="depthpolyp")
    (framed,) = polypmeter.measure(Screen(border=BORDERS[border], shape="box").frames([cut])[0], model="depthpolyp")
    assert framed.size.lower_bound
    assert framed.size.mm == pytest.approx(bare.size.mm, rel=0.1)


@pytest.mark.parametrize("inset", ["touching", "over"])
def test_an_insets_frozen_picture_is_no_second_polyp(frames, tmp_path, inset):
    screens = Screen(border=BORDERS["grey"], inset=inset).frames(frames[5:], frozen=frames[-1])
    assert len(polypmeter.analyze(saved(tmp_path / "a", screens), model="depthpolyp").polyps) == 1


def test_a_real_recorders_text_is_blanked_and_its_tissue_is_not(shared):
    def view_of(name):
        paths = sorted((shared / "data/PolypGen" / name / "images").iterdir(), key=lambda path: int(path.stem))
        screens = [read_image(path) for path in paths[:: len(paths) // 14]]
        return watched(screens), screens

    view, screens = view_of("seq11")
    is_text = view.paste(view.text_mask(screens[0]), screens[0].shape)
    for x0, y0, x1, y1 in [(32, 48, 85, 69), (32, 92, 100, 137), (32, 268, 85, 277)]:
        assert is_text[y0:y1, x0:x1][view.paste(view.mask, is_text.shape)[y0:y1, x0:x1]].all()
    view, screens = view_of("seq4")
    assert not any(view.text_mask(rgb).any() for rgb in screens)
