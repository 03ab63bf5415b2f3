"""A hardware decoder, where the machine has one that gives the same pictures as FFmpeg's own."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import islice

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext

from polypmeter.errors import InputError

Opener = Callable[[HWAccel | None], AbstractContextManager[InputContainer]]

_EXACT_CODECS = ("h264", "hevc")  # Their standards fix every decoded pixel.
_LEAST_PIXELS = 1280 * 720  # Below it there is little to gain.
_COMPARED_PICTURES = 4


def hardware_kinds(codec: VideoCodecContext) -> list[str]:
    """Those that this build of FFmpeg knows for the codec. The machine may have none of them."""
    if codec.name not in _EXACT_CODECS or codec.width * codec.height < _LEAST_PIXELS:
        return []
    return [one.device_type.name for one in codec.codec.hardware_configs if one.is_supported]


def hardware_decoder(kinds: Sequence[str], opened: Opener, stream_index: int) -> HWAccel | None:
    def first_pictures(decoder: HWAccel | None) -> list[np.ndarray]:
        with opened(decoder) as container:
            stream = next(one for one in container.streams.video if one.index == stream_index)
            pictures = islice(container.decode(stream), _COMPARED_PICTURES)
            # Hardware lays the same values out in its own way.
            return [one.reformat(format="yuv420p").to_ndarray() for one in pictures]

    for kind in kinds:
        try:
            pictures = first_pictures(HWAccel(kind, allow_software_fallback=False))
            if pictures and np.array_equal(pictures, first_pictures(None)):
                return HWAccel(kind)
        except (av.FFmpegError, InputError, RuntimeError, ValueError):
            continue
    return None
