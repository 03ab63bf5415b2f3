"""Opens a video file with FFmpeg, and finds the recording among its streams."""

from pathlib import Path
from typing import IO, Any, cast

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from polypmeter.errors import InputError

# FFmpeg would draw any text or binary file that has the right suffix as a screen of characters.
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
# FFmpeg makes up stamps for these, at 25 frames a second.
TIMELESS_FORMATS = ("mjpeg", "mpjpeg", "jpeg_pipe")
_COMPARED_S = 120
# Recorders write titles in their own code page. PyAV 19 takes any, and has dropped the argument that made it do so.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(
    path: Path, source: str | IO[bytes], format_name: str | None = None, decoder: HWAccel | None = None
) -> InputContainer:
    """`path` names the file in errors."""
    # A playlist posing as a video must not make us reach the network.
    options = {"protocol_whitelist": "file"}
    try:
        return av.open(source, "r", format_name, options, hwaccel=decoder, **ANY_METADATA)
    except OSError as error:
        raise InputError(path, f"it cannot be opened ({error.strerror})") from None
    except av.FFmpegError:
        raise InputError(path, "not a video, or cut short before its index was written") from None


def has_flag(container: InputContainer, flag: Flags) -> bool:
    return bool(container.format.flags & cast(int, flag.value))


def has_stamps(container: InputContainer) -> bool:
    return not has_flag(container, Flags.no_timestamps) and container.format.name not in TIMELESS_FORMATS


def is_cut_matroska(path: Path) -> bool:
    """Whether it was never finalised, and ends inside an element. FFmpeg takes that for the end of the file."""
    size, is_open = path.stat().st_size, False
    with path.open("rb") as file:
        while (start := file.tell()) < size:
            # An element is an id, a length and content. The leading zeros of each number say how many bytes follow.
            head = file.read(12).ljust(20, b"\0")
            id_bytes = 9 - head[0].bit_length()
            length_bytes = 9 - head[id_bytes].bit_length()
            if id_bytes > 4 or length_bytes > 8:
                return is_open
            unknown = (1 << 7 * length_bytes) - 1
            length = int.from_bytes(head[id_bytes : id_bytes + length_bytes]) & unknown
            is_open |= length == unknown
            file.seek(start + id_bytes + length_bytes + (0 if length == unknown else length))
    return is_open and start > size


def video_streams(container: InputContainer) -> list[VideoStream]:
    """Cover art is none."""
    if container.format.name in _TEXT_FORMATS:
        return []
    return [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]


def recording_stream(path: Path, container: InputContainer) -> VideoStream:
    """A thumbnail is shorter than the recording, and a preview is shorter or smaller. Either may come first and be
    marked as the default. Where there is a choice, this reads on in the container."""
    streams = video_streams(container)
    if not streams:
        raise InputError(path, "it holds no video")
    if len(streams) > 1:
        spans_s = _spans_s(container, streams)
        streams = [stream for stream in streams if spans_s[stream.index] >= max(spans_s.values()) / 2]
    known = [stream for stream in streams if stream.codec_context]
    if not known:
        raise InputError(path, "its codec is one that FFmpeg does not know")
    return max(known, key=lambda stream: (_pixels(stream), Disposition.default in stream.disposition))


def _pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _spans_s(container: InputContainer, streams: list[VideoStream]) -> dict[int, float]:
    """From each stream's first packet to its last, since most containers state no length for a stream."""
    firsts_s: dict[int, float] = {}
    spans_s = {stream.index: 0.0 for stream in streams}
    try:
        for packet in container.demux(streams):
            stamp, index = packet.dts if packet.pts is None else packet.pts, packet.stream.index
            if stamp is not None and packet.time_base:
                stamp_s = float(stamp * packet.time_base)
                spans_s[index] = max(spans_s[index], stamp_s - firsts_s.setdefault(index, stamp_s))
            if spans_s[index] > _COMPARED_S:
                break
    except av.FFmpegError:
        pass  # Damage is reported when the recording is read.
    return spans_s


def container_of(stream: VideoStream) -> InputContainer:
    assert isinstance(stream.container, InputContainer)
    return stream.container
