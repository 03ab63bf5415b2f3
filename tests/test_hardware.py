"""A hardware decoder is used only where it works. FFmpeg's own decoder stands in for one."""

import av
import numpy as np
import pytest

from pictures import write_video
from polypmeter.media import hardware, video
from polypmeter.pipeline.one_pass import observe
from polypmeter.pipeline.options import Options


class Decoder:
    def __init__(self, kind, allow_software_fallback=True):
        assert kind == "cuda"


@pytest.mark.parametrize(
    ("decoder", "device", "is_used"),
    [("exact", "auto", True), ("exact", "cpu", False), ("wrong", "auto", False), ("absent", "auto", False)],
)
def test_only_a_decoder_that_gives_the_same_pictures_is_used(monkeypatch, tmp_path, decoder, device, is_used):
    right, wrong = (
        write_video(tmp_path / f"{grey}.mp4", [np.full((96, 128, 3), grey, np.uint8)] * 6) for grey in (3, 6)
    )
    opened, really_open = [], av.open

    def open_on(source, *arguments, hwaccel, **keys):
        opened.append(hwaccel)
        if hwaccel and decoder == "absent":
            raise av.error.PermissionError(1, "Operation not permitted")
        return really_open(str(wrong) if hwaccel and decoder == "wrong" else source, *arguments, **keys)

    monkeypatch.setattr(av, "open", open_on)
    monkeypatch.setattr(hardware, "HWAccel", Decoder)
    monkeypatch.setattr(video, "hardware_kinds", lambda _: ["cuda"])
    observations = observe(video.VideoFile(right), Options(model="depthpolyp", device=device))
    assert (isinstance(opened[-1], Decoder), observations.problem, len(observations.timeline.times_s)) == (
        is_used,
        None,
        6,
    )
