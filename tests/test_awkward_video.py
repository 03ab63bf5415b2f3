"""Videos as recorders and archives really write them."""

import io
import itertools
from fractions import Fraction

import av
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import dicom_files
from pictures import tissue, write_video
from polypmeter import InputError
from polypmeter.batch.discovery import Search
from polypmeter.media.masks import resize
from polypmeter.media.opening import open_recording
from polypmeter.media.seeking import FrameReader
from polypmeter.media.stills import read_image, write_image
from polypmeter.media.video_writer import VideoWriter

FRAMES = [tissue(seed=seed) for seed in range(20)]


def differ(recording, originals):
    return max(np.abs(frame.rgb.astype(int) - rgb).mean() for frame, rgb in zip(recording, originals, strict=True))


def assert_whole(recording, count, fps):
    assert [picture.time_s for picture in recording.pictures()] == pytest.approx(np.arange(count) / fps, abs=2e-3)
    assert recording.problem is None


def joined(path, *parts):
    path.write_bytes(b"".join(part if isinstance(part, bytes) else part.read_bytes() for part in parts))
    return path


def encoded(rgb, format="JPEG", **options):
    Image.fromarray(rgb).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize(("width", "count"), [(320, 1), (80, 20), (160, 3)], ids=["thumbnail", "preview", "excerpt"])
def test_the_recording_is_found_behind_another_track(tmp_path, name, width, count):
    tracks = [[np.zeros((width * 3 // 4, width, 3), np.uint8)] * count, FRAMES]
    with av.open(str(tmp_path / name), "w") as container:
        streams = [container.add_stream("libx264", 25, {"preset": "ultrafast", "crf": "15"}) for _ in tracks]
        for stream, frames in zip(streams, tracks, strict=True):
            stream.height, stream.width = frames[0].shape[:2]
        for stream, frames in zip(streams, tracks, strict=True):
            for rgb in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
            container.mux(stream.encode())
    recording = open_recording(tmp_path / name)
    assert differ(recording, FRAMES) < 4
    assert recording.problem is None


def test_a_folder_is_searched_by_content_and_the_rest_is_counted(tmp_path):
    for name, codec in {"a.mp4": "libx264", "b.m1v": "mpeg1video", "c.avi": "mpeg4", "d.mkv": "libx264"}.items():
        write_video(tmp_path / name, FRAMES[:3], codec)
    for name, other in {"a.mp4": "a.3gp", "b.m1v": "b.mpv", "c.avi": "c", "d.mkv": "d.jpg"}.items():
        (tmp_path / name).rename(tmp_path / other)
    joined(tmp_path / "e", *map(encoded, FRAMES[:2]))
    joined(tmp_path / "f", (tmp_path / "a.3gp").read_bytes()[:500])
    pictures = list(map(Image.fromarray, FRAMES[:3]))
    pictures[0].save(tmp_path / "g.gif", save_all=True, append_images=pictures[1:], duration=40)
    joined(tmp_path / "still", encoded(FRAMES[0]), encoded(FRAMES[0][:40]))
    joined(tmp_path / "still.mp4", encoded(FRAMES[0], "PNG"))
    for name in ("notes.txt", "firmware.bin", "README", "Thumbs.db"):
        joined(tmp_path / name, b"Some words.\n" * 400)
    search = Search()
    assert [item.path.name for item in search.find([tmp_path])] == ["a.3gp", "b.mpv", "c", "d.jpg", "e", "f", "g.gif"]
    assert search.passed_over == {"stills": 2, "other files": 3}
    for name in ("a.3gp", "b.mpv", "c", "d.jpg", "g.gif"):
        assert_whole(open_recording(tmp_path / name), 3, 25)


@pytest.mark.parametrize(("name", "format"), [("a.jfif", "JPEG"), ("a.avif", "AVIF"), ("a.gif", "GIF"), ("a", "PNG")])
def test_a_still_is_a_still_by_any_name(tmp_path, name, format):
    recording = open_recording(joined(tmp_path / name, encoded(FRAMES[0], format)))
    assert recording.is_still
    assert differ(recording, FRAMES[:1]) < 4
    assert len(Search(stills=True).find([tmp_path])) == len(open_recording(tmp_path, fps=1).files) == 1


@pytest.mark.parametrize(("suffix", "codec"), [(".ts", "libx264"), (".ts", "mpeg2video"), (".mpg", "mpeg2video")])
@pytest.mark.parametrize("starts_s", [(95443,), (100, 0), (0, 0), (0, 5 * 3600), (30 * 3600,)])
def test_an_mpeg_clock_may_wrap_start_again_or_jump(tmp_path, suffix, codec, starts_s):
    parts = [
        write_video(tmp_path / f"{part}{suffix}", FRAMES, codec, pts=range(25 * start_s, 25 * start_s + 20))
        for part, start_s in enumerate(starts_s)
    ]
    assert_whole(open_recording(joined(tmp_path / f"all{suffix}", *parts)), 20 * len(parts), 25)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_recording_may_start_at_30_hours(tmp_path, name):
    start = 25 * 30 * 3600
    assert_whole(open_recording(write_video(tmp_path / name, FRAMES, pts=range(start, start + 20))), 20, 25)


def test_a_title_need_not_be_utf8(tmp_path):
    def titled(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "Mueller"

    content = write_video(tmp_path / "a.avi", FRAMES[:3], "mpeg4", setup=titled).read_bytes()
    assert b"Mueller" in content
    assert_whole(open_recording(joined(tmp_path / "a.avi", content.replace(b"Mueller", b"M\xfcller "))), 3, 25)


def test_packets_lost_from_a_transport_stream_are_still_damage(tmp_path):
    content = write_video(tmp_path / "a.ts", FRAMES, g="5").read_bytes()
    middle = len(content) // 376 * 188
    recording = open_recording(joined(tmp_path / "a.ts", content[:middle], content[middle + 5 * 188 :]))
    list(recording.pictures())
    assert "damaged" in recording.problem


@pytest.mark.parametrize("thread_count", [1, 4])
@pytest.mark.parametrize("slices", ["1", "4"])
def test_damage_inside_a_picture_is_named_on_any_number_of_cores(monkeypatch, tmp_path, thread_count, slices):
    monkeypatch.setattr("polypmeter.media.video.threads", lambda: thread_count)
    path = write_video(
        tmp_path / "a.mp4", FRAMES, g="5", bf="0", **{"x264-params": f"sliced-threads=0:slices={slices}"}
    )
    with av.open(path) as container:
        packet = list(container.demux(video=0))[10]
    content, end, wiped = path.read_bytes(), packet.pos + packet.size, packet.size // 16
    recording = open_recording(joined(path, content[: end - wiped], b"\xff" * wiped, content[end:]))
    assert len(list(recording.pictures())) == 20
    assert recording.problem == "damaged or cut short at 0.4 s"


@pytest.mark.parametrize("b_frames", ["0", "2"])
@pytest.mark.parametrize(
    ("name", "codec", "container", "is_whole"),
    [
        ("a.mpg", "mpeg1video", {"packetsize": "200"}, True),
        ("a.ts", "mpeg2video", {}, True),
        ("a.ts", "libx264", {}, True),
        ("a.h264", "libx264", {}, True),
        ("a.mkv", "libx264", {"live": "1"}, False),
        ("a.mp4", "libx264", {"movflags": "faststart"}, False),
    ],
)
def test_a_torn_last_frame_is_a_loss_only_where_a_file_has_an_end(tmp_path, name, codec, container, is_whole, b_frames):
    path = write_video(tmp_path / name, FRAMES, codec, container=container, bf=b_frames)
    assert_whole(open_recording(path), 20, 25)
    recording = open_recording(joined(path, path.read_bytes()[:-450]))
    assert len(list(recording.pictures())) >= 19
    assert (recording.problem is None) == is_whole


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_b_frames_in_avi_come_at_even_steps(tmp_path, codec):
    path = write_video(tmp_path / "a.avi", [FRAMES[0]] * 20, codec, rate=30, bf="2")
    assert_whole(open_recording(path), 20, 30)


@pytest.mark.parametrize("name", ["a.mjpeg", "a"])
def test_raw_mjpeg_takes_the_rate_that_is_given(tmp_path, name):
    path = joined(tmp_path / name, *map(encoded, FRAMES))
    assert_whole(open_recording(path, fps=8), 20, 8)
    with pytest.raises(InputError, match="--fps"):
        open_recording(path)


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m2v", "mpeg2video")])
def test_a_bare_stream_keeps_the_rate_that_it_states(tmp_path, name, codec):
    assert_whole(open_recording(write_video(tmp_path / name, FRAMES[:6], codec, rate=30), fps=8), 6, 30)


def test_a_bare_stream_that_states_no_rate_needs_one(tmp_path):
    path = write_video(tmp_path / "a.hevc", FRAMES[:6], "libx265", **{"x265-params": "vui-timing-info=0"})
    assert_whole(open_recording(path, fps=8), 6, 8)
    with pytest.raises(InputError, match="--fps"):
        open_recording(path)


def test_hd_without_a_colour_tag_is_bt709(tmp_path):
    def untagged(stream):
        stream.codec_context.colorspace = 2

    red = [np.full((720, 1280, 3), (200, 60, 50), np.uint8)]
    path = write_video(tmp_path / "a.y4m", red * 2, "rawvideo", setup=untagged, convert={"dst_colorspace": "ITU709"})
    assert differ(open_recording(path), red * 2) < 2


@pytest.mark.parametrize(("curve", "tag", "white", "grey"), [("PQ", 16, 148, 97), ("HLG", 18, 191, 97)])
def test_hdr_is_converted_and_named(tmp_path, caplog, curve, tag, white, grey):
    """ITU-R BT.2408 puts white (203 nits) at 58% of PQ and 75% of HLG, and a grey card (26 nits) at 38% of both."""

    def tagged(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = tag, 9

    frames = [np.full((64, 64, 3), level, np.uint8) for level in (white, grey)]
    recording = open_recording(write_video(tmp_path / "a.mp4", frames, pix_fmt="yuv420p10le", setup=tagged))
    assert [frame.rgb.mean() for frame in recording] == pytest.approx([255, 255 * (26 / 203) ** (1 / 2.4)], abs=4)
    assert f"HDR ({curve})" in caplog.text


def test_hevc_fields_have_the_shape_of_their_frames(tmp_path):
    fields = [rgb[start::2] for rgb in FRAMES[:2] for start in (0, 1)]
    path = write_video(tmp_path / "a.ts", fields, "libx265", rate=50, **{"x265-params": "interlace=tff"})
    assert differ(open_recording(path), np.repeat(FRAMES[:2], 2, 0)) < 5


@pytest.mark.parametrize(("turns", "hflip"), list(itertools.product(range(4), (False, True))))
def test_a_mirror_tag_shows_as_in_a_player_and_outlines_map_back(tmp_path, turns, hflip):
    def setup(stream):
        stream.set_display_rotation(90 * turns, hflip)

    recording = open_recording(write_video(tmp_path / "a.mp4", FRAMES[:2], setup=setup))
    shown = [np.rot90(rgb, turns)[:, :: -1 if hflip else 1] for rgb in FRAMES[:2]]
    assert differ(recording, shown) < 4
    assert np.array_equal(recording.picture_to_stored(shown[0]), FRAMES[0])
    numbers = np.arange(120 * 160).reshape(120, 160)
    ((x, y),) = recording.to_upright(np.array([[7, 30]]))
    assert recording.map_to_upright(numbers)[y, x] == numbers[30, 7]


@pytest.mark.parametrize(
    ("width", "height", "aspect", "count"), [(320, 240, 1, 10), (80, 120, 2, 10), (240, 120, 1, 5), (160, 120, 1.5, 5)]
)
def test_a_new_resolution_keeps_its_true_shape_or_ends_the_reading(tmp_path, width, height, aspect, count):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)

    later = [resize(rgb, width, height) for rgb in FRAMES[5:10]]
    parts = write_video(tmp_path / "a.h264", FRAMES[:5]), write_video(tmp_path / "b.h264", later, setup=setup)
    recording = open_recording(joined(tmp_path / "both.h264", *parts))
    assert differ(recording, FRAMES[:count]) < 5
    assert (
        recording.problem is None
        if count == 10
        else "changes from 160 x 120 to 240 x 120 at 0.2 s" in recording.problem
    )
    assert FrameReader(open_recording(recording.path), recording.timeline).frame(count - 1).rgb.shape == (120, 160, 3)


def without_markers(stream):
    """As DICOM writers store RGB: no Adobe marker, and components numbered, not named."""
    stream = stream[:2] + stream[18:]
    for named, numbered in ((b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3"), (b"R\0G\0B\0", b"\1\0\2\0\3\0")):
        assert named in stream
        stream = stream.replace(named, numbered, 1)
    return stream


@pytest.mark.parametrize(
    ("syntax", "stream", "colours"),
    [
        (uid.JPEGBaseline8Bit, encoded(FRAMES[0]), "YBR_FULL_422"),
        (uid.JPEGBaseline8Bit, encoded(FRAMES[0]), "RGB"),
        (uid.JPEGBaseline8Bit, encoded(FRAMES[0], keep_rgb=True), "YBR_FULL_422"),
        (uid.JPEGBaseline8Bit, without_markers(encoded(FRAMES[0], keep_rgb=True)), "RGB"),
        (uid.JPEG2000Lossless, encoded(FRAMES[0], "JPEG2000", no_jp2=True), "RGB"),
    ],
    ids=["ybr", "ybr called rgb", "rgb called ybr", "unmarked rgb", "jpeg 2000"],
)
@pytest.mark.parametrize("wrong", [{"PlanarConfiguration": 1}, {"Rows": 160, "Columns": 120}])
def test_in_dicom_the_jpeg_stream_decides(tmp_path, syntax, stream, colours, wrong):
    path = dicom_files.write_dicom(tmp_path / "a.dcm", (120, 160), 1, syntax, colours, encapsulate([stream]), **wrong)
    assert differ(open_recording(path), FRAMES[:1]) < 3


@pytest.mark.parametrize("syntax", [uid.DeflatedExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless])
def test_dicom_without_loss_gives_its_very_pixels(tmp_path, syntax):
    plain = syntax if syntax.is_deflated else uid.ExplicitVRLittleEndian
    path = dicom_files.write_dicom(
        tmp_path / "a", (120, 160), 3, plain, "RGB", np.array(FRAMES[:3]).tobytes(), CineRate=5
    )
    if syntax != plain:
        data = pydicom.dcmread(path)
        data.compress(syntax)
        data.save_as(path)
    recording = open_recording(path)
    assert differ(recording, FRAMES[:3]) == 0
    assert np.array_equal(FrameReader(recording, recording.timeline).frame(2).rgb, FRAMES[2])


@pytest.mark.parametrize("kind", ["implicit", "explicit", "no preamble", "compressed"])
def test_a_bare_dicom_data_set_is_read_or_named(tmp_path, kind):
    is_plain = kind in ("implicit", "explicit")
    path = (
        dicom_files.of_ybr(tmp_path / "a", FRAMES[0]) if is_plain else dicom_files.of_jpegs(tmp_path / "a", FRAMES[:1])
    )
    data = pydicom.dcmread(path)
    data.preamble = None
    if kind != "no preamble":
        del data.file_meta
    pydicom.dcmwrite(path, data, implicit_vr=kind == "implicit", little_endian=True)
    assert len(Search(stills=True).find([tmp_path])) == 1
    if kind == "compressed":
        with pytest.raises(InputError, match=r"DICOM .* compressed"):
            open_recording(path)
    else:
        assert differ(open_recording(path), FRAMES[:1]) < 3


def test_a_dicom_video_with_fewer_frames_than_it_declares_is_incomplete(tmp_path):
    video = write_video(tmp_path / "a.mp4", FRAMES[:12])
    recording = open_recording(dicom_files.around_video(tmp_path / "a.dcm", video, FRAMES))
    assert len(list(recording.pictures())) == 12
    assert "12 of the 20 frames" in recording.problem


def test_of_a_data_sets_folder_the_colour_frames_alone_are_read(tmp_path):
    for number in range(3):
        for name in (f"v1/{number}_color.png", f"v2/rgb/{number:04d}.png"):
            write_image(tmp_path / name, FRAMES[number])
        for name in (
            "v1/{:04d}_depth.tiff",
            "v1/{:04d}_occlusion.png",
            "v2/depth/{:04d}_depth.tiff",
            "v2/masks/{}.png",
        ):
            write_image(tmp_path / name.format(number), FRAMES[0][..., 0])
    search = Search(frame_folders=True)
    found = search.find([tmp_path])
    assert ([item.name for item in found], search.passed_over) == (["v1", "v2/rgb"], {"depth maps and masks": 12})
    assert [differ(open_recording(item.path, fps=5), FRAMES[:3]) for item in found] == [0, 0]
    for number in range(3):
        write_image(tmp_path / f"v1/{number}_other.png", FRAMES[0])
    with pytest.raises(InputError, match=r"two series of frames, 0_color\.png and 0_other\.png"):
        open_recording(tmp_path / "v1", fps=5)


@pytest.mark.parametrize("gap_s", [7 * 3600, 23 * 3600])
def test_the_writer_spans_a_long_gap(tmp_path, gap_s):
    times_s = [start_s + step / 10 for start_s in (0, gap_s) for step in range(8)]
    with VideoWriter(tmp_path / "a.mp4", 10) as video:
        for time_s in times_s:
            video.write(FRAMES[0], time_s)
    assert [picture.time_s for picture in open_recording(tmp_path / "a.mp4").pictures()] == pytest.approx(times_s)


def test_the_awkward_files_read_like_their_clean_twins(shared):
    folder = shared / "data/awkward"
    clean = [frame.rgb for frame in open_recording(folder / "video/clean.mp4")]
    for name in ("preview-track.mp4", "wrap.ts", "pq.mp4"):
        recording = open_recording(folder / "video" / name)
        assert (differ(recording, clean) < 4, recording.problem) == (True, None)
    assert_whole(open_recording(folder / "video/b-frames.avi"), 60, 30)
    assert next(iter(open_recording(folder / "video/fields.ts"))).rgb.shape == clean[0].shape
    for path, problem in (
        ("../native/snared-stalk.mpg", None),
        ("video/unfinalised.mkv", "damaged or cut short at 2.0 s"),
    ):
        list((recording := open_recording(folder / path)).pictures())
        assert recording.problem == problem
    changes = open_recording(folder / "video/changes.h264")
    assert len(list(changes)) < 35
    assert "changes from 320 x 256 to 568 x 320" in changes.problem
    plain, planar, deflated = (read_image(folder / f"dicom/{name}.dcm") for name in ("planar0", "planar1", "deflated"))
    assert np.array_equal(plain, planar)
    assert np.abs(resize(plain, 202, 160).astype(int) - deflated).mean() < 4
