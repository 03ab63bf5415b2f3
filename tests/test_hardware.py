"""A hardware decoder is used only where it works. FFmpeg's own decoder stands in for one."""

import av
import pytest

from pictures import tissue, write_video
from polypmeter.media import hardware, video
from polypmeter.pipeline.one_pass import observe
from polypmeter.pipeline.options import Options


class Decoder:
    def __init__(self, kind, allow_software_fallback=True):
        assert kind == "cuda"


@pytest.mark.parametrize(
    ("decoder", "device", "is_used"),
    [("exact", "auto", True), ("exact", "cpu", False)]
    + [(one, "auto", False) for one in ("wrong", "absent", "silent")],
)
def test_only_a_decoder_that_gives_the_same_pictures_and_tells_damage_is_used(
    monkeypatch, tmp_path, decoder, device, is_used
):
    right, wrong = (write_video(tmp_path / f"{seed}.mp4", [tissue(96, 128, seed)] * 6) for seed in (3, 6))
    opened, really_open = [], av.open

    def open_on(source, *arguments, hwaccel, **keys):
        opened.append(hwaccel)
        if hwaccel and decoder == "absent":
            raise av.error.PermissionError(1, "Operation not permitted")
        container = really_open(str(wrong) if hwaccel and decoder == "wrong" else source, *arguments, **keys)
        if hwaccel and decoder == "silent":
            container.streams.video[0].codec_context.options = {"enable_er": "0"}
        return container

    monkeypatch.setattr(av, "open", open_on)
    monkeypatch.setattr(hardware, "HWAccel", Decoder)
    monkeypatch.setattr(video, "hardware_kinds", lambda _: ["cuda"])
    observations = observe(video.VideoFile(right), Options(model="depthpolyp", device=device))
    assert isinstance(opened[-1], Decoder) == is_used
    assert (observations.problem, len(observations.timeline.times_s)) == (None, 6)
