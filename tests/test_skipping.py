"""Frames that nobody looks at stay undecoded, and nothing else changes."""

from fractions import Fraction

import cv2
import numpy as np
import pytest

import polypmeter
from pictures import on_screen, write_video
from polypmeter.media import skipping
from polypmeter.media.opening import open_recording

COUNT = 90
B_FRAMES = {"preset": "veryfast", "x264-params": "b-adapt=0:bframes=3:keyint=40:scenecut=0"}
STAMPS = np.cumsum(np.random.default_rng(0).integers(1, 4, COUNT)).tolist()
ENCODINGS = {
    "a pyramid of B-frames": ("a.mp4", B_FRAMES | {"rate": 30}),
    "Matroska at 59.94": ("a.mkv", B_FRAMES | {"rate": Fraction(60000, 1001)}),
    "a variable rate": ("a.mp4", B_FRAMES | {"rate": 60, "pts": STAMPS}),
    "long runs and open groups": (
        "a.mov",
        {"rate": 30, "x264-params": "b-adapt=0:bframes=7:b-pyramid=none:open-gop=1:keyint=30"},
    ),
}


@pytest.fixture
def numbered(monkeypatch):
    monkeypatch.setattr(skipping, "_LEAST_PIXELS", 0)
    grey = np.full((96, 128, 3), 90, np.uint8)
    return [
        cv2.putText(grey.copy(), str(index), (9, 70), cv2.FONT_HERSHEY_SIMPLEX, 2, (255,) * 3, 3)
        for index in range(COUNT)
    ]


def read(path, needed_fps=None):
    recording = open_recording(path)
    recording.needed_fps = needed_fps
    return recording, {picture.index: picture.frame() for picture in recording.pictures()}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_slot_keeps_a_frame_with_its_own_number_time_and_pixels(numbered, tmp_path, encoding):
    name, options = ENCODINGS[encoding]
    path = write_video(tmp_path / name, numbered, **options)
    (whole, every), (thinned, some) = read(path), read(path, 10)
    assert len(some) < 0.8 * len(every)
    assert thinned.problem is None
    assert thinned.timeline == whole.timeline
    for index, frame in some.items():
        assert frame.time_s == every[index].time_s
        assert np.array_equal(frame.rgb, every[index].rgb)
    slots = [{skipping.slot_of(frame.time_s, 10) for frame in frames.values()} for frames in (some, every)]
    assert slots[0] == slots[1]


def test_a_slow_video_loses_no_frame(numbered, tmp_path):
    assert len(read(write_video(tmp_path / "a.mp4", numbered, rate=10, **B_FRAMES), 10)[1]) == COUNT


def test_a_file_that_is_cut_short_still_says_so(numbered, tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered, rate=30, container={"movflags": "faststart"}, **B_FRAMES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cut short at 1." in read(path, 10)[0].problem


def test_a_result_counts_every_frame_and_outlines_each_tenth_of_a_second(frames, tmp_path):
    screens = [on_screen(cv2.resize(rgb, (1050, 680))) for rgb in frames[8:] for _ in range(6)]
    result = polypmeter.analyze(write_video(tmp_path / "a.mp4", screens, rate=30, **B_FRAMES))
    (polyp,) = result.polyps
    assert result.source.frames == len(screens)
    assert np.diff([seen.time_s for seen in polyp.frames]).max() < 0.17
    assert [seen.carried for seen in polyp.frames] == [place % 2 == 1 for place in range(len(polyp.frames))]
    assert all(seen.time_s == pytest.approx(seen.index / 30, abs=1e-3) for seen in polyp.frames)
