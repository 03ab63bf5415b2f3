import ctypes
import platform
from fractions import Fraction

import numpy as np
import pytest
from pydicom import uid

import dicom_files
from pictures import tissue, write_video
from polypmeter import InputError
from polypmeter.media.kinds import Kind, kind_of
from polypmeter.media.opening import open_recording
from polypmeter.media.seeking import FrameReader
from polypmeter.media.stills import read_image, write_image
from polypmeter.media.video_writer import VideoWriter

FRAMES = [tissue(seed=seed) for seed in range(50)]


def differ(frames, originals):
    return max(np.abs(frame.rgb.astype(int) - rgb).mean() for frame, rgb in zip(frames, originals, strict=True))


def assert_seeks(recording, frames):
    reader = FrameReader(open_recording(recording.path), recording.timeline)
    for index in (41, 3, 49, 26, 25, 0):
        found = reader.frame(index)
        assert found.time_s == frames[index].time_s
        assert np.array_equal(found.rgb, frames[index].rgb)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mkv", "libx264", "yuv420p"),
        ("a.mp4", "libx265", "yuv420p"),
        ("a.mpg", "mpeg1video", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.mov", "prores", "yuv422p10le"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
    ],
)
def test_every_container_gives_the_same_frames_and_times(tmp_path, name, codec, pix_fmt):
    recording = open_recording(write_video(tmp_path / name, FRAMES, codec, pix_fmt, g="12"))
    frames = list(recording)
    assert recording.problem is None
    assert differ(frames, FRAMES) < 4
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(50) / 25, abs=1e-3)
    assert_seeks(recording, frames)


def test_times_come_from_timestamps_and_start_at_zero(tmp_path):
    path = write_video(tmp_path / "a.mkv", FRAMES[:4], pts=[250, 251, 260, 285])
    recording = open_recording(path)
    assert [frame.time_s for frame in recording] == pytest.approx([0, 0.04, 0.4, 1.4])
    assert recording.problem is None


@pytest.mark.parametrize(("space", "tag", "full"), [("ITU601", 6, False), ("ITU709", 1, False), ("ITU709", 1, True)])
def test_colours_follow_the_tags(tmp_path, space, tag, full):
    def setup(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, 1 + full

    convert = {"dst_colorspace": space, "dst_color_range": "JPEG" if full else "MPEG"}
    assert (
        differ(open_recording(write_video(tmp_path / "a.mp4", FRAMES[:3], setup=setup, convert=convert)), FRAMES[:3])
        < 3
    )


def test_wide_pixels_and_a_rotation_are_undone_and_outlines_map_back(tmp_path):
    stored = tissue()
    stored[28:33, 38:43] = (0, 0, 255)

    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)

    recording = open_recording(write_video(tmp_path / "a.mp4", [stored] * 2, setup=setup))
    rgb = next(iter(recording)).rgb
    spot = np.argwhere(rgb[..., 2] > rgb[..., 0]).mean(0)[None, ::-1]
    assert rgb.shape == (240, 120, 3)
    assert spot[0] == pytest.approx((30, 179), abs=1)
    assert recording.to_stored(spot)[0] == pytest.approx((40, 30), abs=1)
    assert recording.to_upright(np.array([[40, 30]]))[0] == pytest.approx(spot[0], abs=1)


def test_an_interlaced_frame_shows_one_field(tmp_path):
    woven = FRAMES[0].copy()
    woven[1::2] = FRAMES[1][1::2]
    path = write_video(tmp_path / "a.mp4", [woven] * 3, flags="+ildct+ilme")
    assert differ(open_recording(path), [FRAMES[0]] * 3) < 4


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"container": {"movflags": "faststart"}}), ("a.mkv", {}), ("a.avi", {"codec": "mpeg4"})],
)
def test_a_cut_file_gives_what_is_left_and_says_so(tmp_path, name, options):
    path = write_video(tmp_path / name, FRAMES, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = open_recording(path)
    assert 10 < len(list(recording)) < 40
    assert "cut short at" in recording.problem


def test_a_folder_plays_in_numeric_order_and_needs_a_rate(tmp_path):
    for number in (10, 2, 1):
        write_image(tmp_path / f"{number}.png", FRAMES[number])
    (tmp_path / "._1.png").write_bytes(b"resource fork")
    frames = list(open_recording(tmp_path, fps=2))
    assert differ(frames, [FRAMES[1], FRAMES[2], FRAMES[10]]) == 0
    assert [frame.time_s for frame in frames] == [0, 0.5, 1]
    with pytest.raises(InputError, match="frame rate"):
        open_recording(tmp_path)


def test_the_writer_keeps_colours_and_uneven_times(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 10) as video:
        for rgb, time_s in zip(FRAMES, (0, 0.1, 0.35), strict=False):
            video.write(rgb, time_s)
    frames = list(open_recording(tmp_path / "a.mp4"))
    assert differ(frames, FRAMES[:3]) < 4
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.35])


def test_ntsc_rate_does_not_drift(tmp_path):
    frames = list(open_recording(write_video(tmp_path / "a.mp4", FRAMES, rate=Fraction(30000, 1001), bf="3")))
    assert frames[-1].time_s == pytest.approx(49 * 1.001 / 30, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "codec", "syntax"),
    [("a.mp4", "libx264", uid.MPEG4HP41), ("a.ts", "mpeg2video", uid.MPEG2MPML), (None, None, None)],
)
def test_dicom_video_without_an_extension_reads_like_any_other(tmp_path, name, codec, syntax):
    path = tmp_path / "IM0001"
    if name:
        dicom_files.around_video(path, write_video(tmp_path / name, FRAMES, codec, g="12"), FRAMES, syntax)
    else:
        dicom_files.of_jpegs(path, FRAMES, FrameTime=40)
    recording = open_recording(path)
    frames = list(recording)
    assert recording.problem is None
    assert differ(frames, FRAMES) < 4
    assert frames[-1].time_s == pytest.approx(49 / 25, abs=1e-3)
    assert_seeks(recording, frames)


def test_dicom_frames_that_are_cut_short_or_have_no_times_say_so(tmp_path):
    path = dicom_files.of_jpegs(tmp_path / "a.dcm", FRAMES)
    with pytest.raises(InputError, match="--fps"):
        open_recording(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = open_recording(path, fps=25)
    assert 10 < len(list(recording)) < 40
    assert "cut short at" in recording.problem


def test_a_dicom_stills_colour_is_converted_once(tmp_path):
    for path in (
        dicom_files.of_ybr(tmp_path / "a.dcm", FRAMES[0]),
        dicom_files.of_jpegs(tmp_path / "b.dcm", FRAMES[:1]),
    ):
        assert np.abs(read_image(path).astype(int) - FRAMES[0]).mean() < 2


def test_inputs_past_a_limit_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="limit of 24 hours"):
        open_recording(write_video(tmp_path / "a.mkv", FRAMES[:2], rate=1, pts=[0, 30 * 3600]))
    huge = dicom_files.write_dicom(tmp_path / "a.dcm", (9000, 9000), 1, uid.ExplicitVRLittleEndian, "RGB", b"00")
    with pytest.raises(InputError, match="limit of 64 million pixels"):
        open_recording(huge)
    assert len(list(open_recording(write_video(tmp_path / "b.mkv", FRAMES[:2], rate=1, pts=[0, 12 * 3600])))) == 2


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc, which can fill new memory with any byte")
def test_the_same_frames_give_the_same_file_whatever_was_in_memory(tmp_path):
    wall, files, m_perturb = tissue(320, 560), set(), -6
    for byte in (1, 77, 128, 200, 254, 0):  # The last turns the filling off.
        ctypes.CDLL(None).mallopt(m_perturb, byte)
        with VideoWriter(tmp_path / "a.mp4", 2) as video:
            for index in range(24):
                video.write(wall[:, index : index + 520], index / 2)
        files.add((tmp_path / "a.mp4").read_bytes())
    assert len(files) == 1


def test_an_array_is_passed_over_without_asking_ffmpeg(tmp_path, monkeypatch):
    np.save(tmp_path / "0.npy", np.zeros((9, 9)))
    monkeypatch.delattr("av.open")
    assert kind_of(tmp_path / "0.npy") is Kind.OTHER
