"""Video files, through FFmpeg."""

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

from polypmeter.errors import InputError
from polypmeter.media.clock import Clock
from polypmeter.media.containers import (
    TIMELESS_FORMATS,
    container_of,
    has_flag,
    has_stamps,
    is_cut_matroska,
    open_container,
    recording_stream,
)
from polypmeter.media.decoded import FFmpegRecording, warn_of_hdr
from polypmeter.media.hardware import hardware_decoder, hardware_kinds
from polypmeter.media.kinds import is_jpeg_stream
from polypmeter.media.limits import check_duration, check_pixels
from polypmeter.media.recording import NO_ENTRY, NO_RATE, UNKNOWN_FPS, Picture, Timeline
from polypmeter.media.skipping import Skipper, can_skip
from polypmeter.threads import threads

_MISSING_END_S = 0.5
_SEEK_TRIES = 4
_JOIN_PACKETS = 3
# These store when each frame is decoded, and not when it is shown. FFmpeg's guess at that is wrong for B-frames.
_DECODING_ORDER_FORMATS = ("avi", "asf")


class VideoFile(FFmpegRecording):
    """`fps` serves only if the file gives no times."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        super().__init__(path)
        self._format = "mjpeg" if is_jpeg_stream(path) else None  # FFmpeg might take it for a still.
        with self._open() as container:
            stream, name = recording_stream(path, container), container.format.name
            codec = stream.codec_context
            check_pixels(path, codec.width, codec.height)
            self._stream_index, self._hardware = stream.index, hardware_kinds(codec)
            self._has_stamps, self._may_jump = has_stamps(container), has_flag(container, Flags.ts_discont)
            self._by_decoding_time = name in _DECODING_ORDER_FORMATS
            self.fps = self._rate(container, stream, fps)
            self.encoding = f"{codec.name} ({codec.pix_fmt}) in {container.format.long_name}"

            start_s, length_s = (container.start_time or 0) / av.time_base, (container.duration or 0) / av.time_base
            if name == "avi":  # FFmpeg shrinks the duration of a cut AVI, but not its frame count.
                length_s = float(stream.frames * (stream.time_base or 0))
            # An MPEG stream states no length: FFmpeg takes it from the last stamps, and adds 26 hours at a restart.
            is_stated = self._has_stamps and not self._may_jump
            self._declared_end_s = length_s + min(start_s, 0) if is_stated else None
            if 0 < start_s < length_s:  # Matroska states where it ends.
                length_s -= start_s
            if is_stated:
                check_duration(path, length_s)
            self.expected_frames = stream.frames or round(length_s * self.fps) or None
            self.is_still = stream.frames == 1 and length_s * self.fps < 2  # A fragmented MP4 counts its first part.

    def _rate(self, container: InputContainer, stream: VideoStream, given_fps: float | None) -> float:
        if self._has_stamps:
            return float(stream.guessed_rate or stream.average_rate or given_fps or UNKNOWN_FPS)
        # For a bare stream FFmpeg makes up 25 frames a second. Only its decoder knows whether the codec states a rate.
        with contextlib.suppress(av.FFmpegError):
            next(container.decode(stream), None)
        stated_fps = None if container.format.name in TIMELESS_FORMATS else stream.codec_context.framerate
        if fps := stated_fps or given_fps:
            return float(fps)
        raise InputError(self.path, NO_RATE)

    def _stream_source(self) -> contextlib.AbstractContextManager[str | IO[bytes]]:
        return contextlib.nullcontext(str(self.path.absolute()))

    @contextlib.contextmanager
    def _open(self, decoder: HWAccel | None = None) -> Iterator[InputContainer]:
        with self._stream_source() as source, open_container(self.path, source, self._format, decoder) as container:
            yield container

    @contextlib.contextmanager
    def _open_for_pass(self, decoder: HWAccel | None) -> Iterator[VideoStream]:
        with self._open(decoder) as container:
            stream = self._stream(container)
            if stream.codec_context.name == "h264":  # On several threads, FFmpeg misses damage within a picture.
                stream.codec_context.thread_count = 1
            yield stream

    def _stream(self, container: InputContainer) -> VideoStream:
        stream = next(stream for stream in container.streams.video if stream.index == self._stream_index)
        stream.codec_context.thread_count = threads()
        return stream

    def pictures(self) -> Generator[Picture]:
        self.problem, self.timeline = None, Timeline()
        clock, times_s, highest_stamp = Clock(self.fps, self._may_jump), self.timeline.times_s, NO_ENTRY
        decoder = hardware_decoder(self._hardware if self.may_use_hardware else [], self._open_for_pass)
        with self._open_for_pass(decoder) as stream:
            for decoded in self._decode(stream, self.needed_fps):
                if decoded is None:
                    self.problem = self.problem or f"damaged or cut short at {times_s[-1] if times_s else 0:.1f} s"
                    continue
                if isinstance(decoded, int):
                    self.timeline.add(clock.next(float(decoded * (stream.time_base or 0)), False))
                    continue
                if not times_s:
                    warn_of_hdr(decoded)
                time_s = clock.next(self._stamp_s(decoded, stream), decoded.key_frame)
                check_duration(self.path, time_s)
                if change := self._change_of_shape(decoded, stream, time_s):
                    self.problem = "; ".join(filter(None, (self.problem, change)))
                    break
                stamp = NO_ENTRY if decoded.pts is None else decoded.pts
                if decoded.key_frame and NO_ENTRY < stamp <= highest_stamp < -NO_ENTRY:  # It may mean two frames.
                    self.timeline.forget_entries()
                    highest_stamp = -NO_ENTRY
                self.timeline.add(time_s, stamp if decoded.key_frame and stamp > highest_stamp else NO_ENTRY)
                highest_stamp = max(highest_stamp, stamp)
                yield self._picture(len(times_s) - 1, time_s, decoded, stream)
        if not times_s:
            raise InputError(self.path, "no frame of it can be decoded")

    def pictures_from(self, index: int, timeline: Timeline) -> Generator[Picture]:
        if not self.width:
            self._read_grid()
        starts = np.flatnonzero(np.asarray(timeline.entries)[1 : index + 1] != NO_ENTRY)[::-1][:_SEEK_TRIES] + 1
        # In an MPEG stream a seek may land after the frame asked for, so earlier ones are tried, and then the start.
        known: dict[int | None, int] = {timeline.entries[start]: int(start) for start in starts}
        for target in [*known.values(), 0]:
            with self._open() as container, contextlib.suppress(av.FFmpegError):
                stream, position = self._stream(container), None if target else 0
                if target:
                    container.seek(timeline.entries[target], stream=stream)
                for decoded in self._whole(stream):
                    if position is None and decoded.key_frame:
                        position = known.get(decoded.pts)
                        if position is None and (decoded.pts is None or decoded.pts > timeline.entries[starts[0]]):
                            break
                    if position is not None and position < len(timeline.times_s):
                        yield self._picture(position, timeline.times_s[position], decoded, stream)
                        position += 1
                if position is not None:
                    return

    def _read_grid(self) -> None:
        """From the first picture: the one that a seek lands on may have another size."""
        with self._open() as container:
            stream = self._stream(container)
            if first := next(self._whole(stream), None):
                self._take_grid(first, stream)

    def _stamp_s(self, decoded: av.VideoFrame, stream: VideoStream) -> float | None:
        stamp = decoded.dts if self._by_decoding_time else decoded.pts
        return float(stamp * stream.time_base) if self._has_stamps and stamp is not None and stream.time_base else None

    def _whole(self, stream: VideoStream) -> Iterator[av.VideoFrame]:
        return (decoded for decoded in self._decode(stream) if isinstance(decoded, av.VideoFrame))

    def _decode(self, stream: VideoStream, needed_fps: float | None = None) -> Iterator[av.VideoFrame | int | None]:
        """The pictures in display order, with its stamp for one that was skipped, and None wherever something is
        damaged or missing. A stream that states no length has no proper end, so its last frame may be torn."""
        container = container_of(stream)
        end_s, joins = 0.0, _Joins(Clock(self.fps, self._may_jump))
        skipper: Skipper | None = None
        is_torn = False
        try:
            for packet in container.demux():
                stamp = packet.pts if packet.pts is not None else packet.dts
                if stamp is not None and packet.time_base:
                    end_s = max(end_s, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != stream.index:
                    continue
                if is_torn and packet.size:
                    is_torn = False
                    yield None
                if skipper:
                    skipper.offer(packet)
                try:
                    pictures = stream.decode(packet)
                except av.FFmpegError:
                    if skipper:
                        skipper.stop(packet)
                    is_torn = True
                    continue
                for picture in pictures:
                    if needed_fps:
                        skipper = Skipper(stream, picture, needed_fps) if can_skip(stream, picture) else None
                        needed_fps = None
                    yield from skipper.skipped_before(picture) if skipper else ()
                    yield picture
                is_lost = joins.shows_loss(packet)
                is_torn |= any(picture.is_corrupt for picture in pictures)
                if skipper and (is_lost or is_torn):
                    skipper.stop()
                if is_lost:
                    yield None
        except av.FFmpegError:
            yield None
        if self._declared_end_s is not None:
            ends_early = end_s < self._declared_end_s - max(_MISSING_END_S, 1.5 / self.fps)
            is_matroska = container.format.name.startswith("matroska")
            if ends_early or is_torn or joins.is_in_doubt or (is_matroska and is_cut_matroska(self.path)):
                yield None


class _Joins:
    """FFmpeg marks a packet as corrupt where a transport stream's count of packets breaks. That is a loss, unless the
    clock jumps there too: then two recordings were joined, or the recorder started again."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_s: float | None = None
        self._since_jump = _JOIN_PACKETS + 1
        self._since_mark: int | None = None

    @property
    def is_in_doubt(self) -> bool:
        return self._since_mark is not None

    def shows_loss(self, packet: av.Packet) -> bool:
        """A few packets late."""
        self._since_jump += 1
        if packet.dts is not None and packet.time_base:
            stamp_s = float(packet.dts * packet.time_base)
            if self._last_s is not None and self._clock.is_jump(stamp_s - self._last_s, packet.is_keyframe):
                self._since_jump = 0
            self._last_s = stamp_s
        if self._since_jump <= _JOIN_PACKETS:
            self._since_mark = None
        elif self._since_mark is not None:
            self._since_mark += 1
        elif packet.is_corrupt:
            self._since_mark = 0
        return self._since_mark is not None and self._since_mark > _JOIN_PACKETS
