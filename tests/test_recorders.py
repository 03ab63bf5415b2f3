"""One clip, as different recorders save it."""

import json
from fractions import Fraction
from itertools import pairwise

import cv2
import pytest

import dicom_files
import polypmeter
from pictures import on_screen, write_video
from polypmeter.media.stills import read_image


def full_hd(folder, frames):
    screens = [on_screen(cv2.resize(rgb, (1300, 1040), interpolation=cv2.INTER_CUBIC), left=590) for rgb in frames]
    assert screens[0].shape == (1080, 1920, 3)
    return write_video(folder / "a.mp4", screens, rate=5, preset="ultrafast")


def wide_pixels(folder, frames):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(64, 45)

    return write_video(folder / "a.mp4", [cv2.resize(rgb, (394, 448)) for rgb in frames], rate=5, setup=setup)


def interlaced(folder, frames):
    woven = [cv2.resize(rgb, (720, 576), interpolation=cv2.INTER_CUBIC) for rgb in frames]
    for picture, later in pairwise(woven):
        picture[1::2] = later[1::2]
    return write_video(folder / "a.mp4", woven, rate=5, flags="+ildct+ilme", preset="veryfast")


RECORDERS = {
    "1080p screen": full_hd,
    "wide pixels": wide_pixels,
    "interlaced": interlaced,
    "MPEG-2": lambda folder, frames: write_video(folder / "a.ts", frames, "mpeg2video", rate=5),
    "MJPEG": lambda folder, frames: write_video(folder / "a.avi", frames, "mjpeg", "yuvj420p", rate=5),
    "ProRes": lambda folder, frames: write_video(folder / "a.mov", frames, "prores", "yuv422p10le", rate=5),
    "DICOM": lambda folder, frames: dicom_files.of_jpegs(folder / "IM1", frames, FrameTime=200),
}


@pytest.fixture(scope="module")
def plain(clip):
    return polypmeter.analyze(clip.video).polyps[0]


@pytest.mark.parametrize("recorder", RECORDERS)
def test_each_gives_the_same_polyp_and_size(frames, plain, tmp_path, recorder):
    (polyp,) = polypmeter.analyze(RECORDERS[recorder](tmp_path, frames)).polyps
    assert polyp.size.mm == pytest.approx(plain.size.mm, rel=0.1)
    assert polyp.last_s == pytest.approx(plain.last_s, abs=0.21)


def test_inspect_says_what_was_understood(cli, frames, tmp_path):
    path = write_video(tmp_path / "a.mp4", list(map(on_screen, frames)), rate=5, flags="+ildct+ilme")
    said = cli("inspect", path, "-o", tmp_path / "view.png").out
    for words in ("h264", "510 x 264", "interlaced"):
        assert words in said.casefold()
    found = json.loads(cli("inspect", path, "-o", tmp_path / "view.png", "--json").out)
    assert found["view_xyxy"] == pytest.approx([200, 20, 480, 244], abs=5)
    assert read_image(tmp_path / "view.png").shape == (264, 510, 3)
