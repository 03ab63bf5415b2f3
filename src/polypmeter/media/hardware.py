"""A hardware decoder, where the machine has one that gives the same pictures as FFmpeg's own, and reports damage."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import islice

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from polypmeter.errors import InputError
from polypmeter.media.containers import container_of

Opener = Callable[[HWAccel | None], AbstractContextManager[VideoStream]]

_EXACT_CODECS = ("h264", "hevc")  # Their standards fix every decoded pixel.
_LEAST_PIXELS = 1280 * 720  # Below it there is little to gain.
_COMPARED_PICTURES = 4
_WIPED_SHARE = 0.02


def hardware_kinds(codec: VideoCodecContext) -> list[str]:
    """Those that this build of FFmpeg knows for the codec. The machine may have none of them."""
    if codec.name not in _EXACT_CODECS or codec.width * codec.height < _LEAST_PIXELS:
        return []
    return [one.device_type.name for one in codec.codec.hardware_configs if one.is_supported]


def hardware_decoder(kinds: Sequence[str], opened: Opener) -> HWAccel | None:
    for kind in kinds:
        with suppress(av.FFmpegError, InputError, RuntimeError, ValueError):
            decoder = HWAccel(kind, allow_software_fallback=False)
            pictures = _first_pictures(opened(decoder))
            if pictures and np.array_equal(pictures, _first_pictures(opened(None))) and _tells_damage(opened(decoder)):
                return HWAccel(kind)
    return None


def _first_pictures(opening: AbstractContextManager[VideoStream]) -> list[np.ndarray]:
    with opening as stream:
        pictures = islice(container_of(stream).decode(stream), _COMPARED_PICTURES)
        return [one.reformat(format="yuv420p").to_ndarray() for one in pictures]  # Hardware has its own layout.


def _tells_damage(opening: AbstractContextManager[VideoStream]) -> bool:
    """If a decoder paints over it in silence, a damaged recording is reported as whole. Only the end of
    a picture is wiped, since FFmpeg itself reads the headers, and would object whatever the decoder."""
    with opening as stream:
        packet = next((packet for packet in container_of(stream).demux(stream) if packet.is_keyframe), None)
        if packet is None:
            return False
        wiped = round(_WIPED_SHARE * packet.size)
        packet.update(bytes(packet)[: packet.size - wiped] + bytes(wiped))
        try:
            return any(picture.is_corrupt for picture in [*stream.decode(packet), *stream.decode(None)])
        except av.FFmpegError:
            return True
