"""Video files, through FFmpeg."""

import contextlib
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from polypmeter.errors import InputError
from polypmeter.media.limits import check_duration, check_pixels
from polypmeter.media.recording import NO_ENTRY, UNKNOWN_FPS, Picture, Recording, Timeline
from polypmeter.threads import threads

_MISSING_END_S = 0.5
_SEEK_TRIES = 4


class FFmpegRecording(Recording):
    """Takes its grid from the first picture that FFmpeg decodes."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reformatter = VideoReformatter()  # Setting one up takes longer than converting a frame.

    def _picture(self, index: int, time_s: float, decoded: av.VideoFrame, aspect: float) -> Picture:
        if not self.width:
            check_pixels(self.path, round(decoded.width * max(aspect, 1)), decoded.height)
            self.width, self.height, self.interlaced = decoded.width, decoded.height, bool(decoded.interlaced_frame)
            self.pixel_aspect, self.quarter_turns = aspect, round(decoded.rotation / 90) % 4
        return Picture(index, time_s, partial(self._convert, decoded))

    def _convert(self, decoded: av.VideoFrame) -> np.ndarray:
        rgb = self._reformatter.reformat(decoded, format="rgb24").to_ndarray()
        # One field alone: the two were taken at different times.
        return self._upright(rgb[::2] if decoded.interlaced_frame else rgb)


class VideoFile(FFmpegRecording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open() as container:
            stream = container.streams.video[0]
            self.fps = float(stream.guessed_rate or stream.average_rate or UNKNOWN_FPS)
            self._declared_s = (container.duration or 0) / av.time_base
            if container.format.name == "avi":  # FFmpeg shrinks the duration of a cut AVI, but not its frame count.
                self._declared_s = float(stream.frames * (stream.time_base or 0))
            self.expected_frames = stream.frames or round(self._declared_s * self.fps) or None
            self.encoding = f"{stream.codec_context.name} ({stream.pix_fmt}) in {container.format.long_name}"
            check_pixels(path, stream.width, stream.height)
            if "mpeg" not in container.format.name:  # Where an MPEG stream's clock starts again, FFmpeg adds 26 hours.
                check_duration(path, self._declared_s)

    def _stream_source(self) -> contextlib.AbstractContextManager[str | IO[bytes]]:
        return contextlib.nullcontext(str(self.path.absolute()))

    @contextlib.contextmanager
    def _open(self) -> Iterator[av.container.InputContainer]:
        with self._stream_source() as source:
            try:
                # A playlist posing as a video must not make us reach the network.
                container = av.open(source, "r", options={"protocol_whitelist": "file"}, metadata_errors="ignore")
            except OSError as error:
                raise InputError(self.path, f"it cannot be opened ({error.strerror})") from None
            except av.FFmpegError:
                raise InputError(self.path, "not a video, or cut short before its index was written") from None
            with container:
                if not container.streams.video or container.format.name == "tty":  # FFmpeg would draw a text file.
                    raise InputError(self.path, "it holds no video")
                if not container.streams.video[0].codec_context:
                    raise InputError(self.path, "its codec is one that FFmpeg does not know")
                container.streams.video[0].thread_count = threads()
                yield container

    def pictures(self) -> Generator[Picture]:
        self.problem, self.timeline = None, Timeline()
        index, time_s, origin_s, highest_stamp = -1, -1 / self.fps, None, NO_ENTRY
        with self._open() as container:
            aspect = float(container.streams.video[0].sample_aspect_ratio or 1)
            for decoded in self._decode(container):
                if decoded is None:
                    self.problem = self.problem or f"damaged or cut short at {max(time_s, 0):.1f} s"
                    continue
                index += 1
                # Without timestamps, or where they start again, time goes on at the nominal rate.
                stamp_s = decoded.time if decoded.pts is not None else None
                if stamp_s is not None and (origin_s is None or stamp_s - origin_s < time_s - 1):
                    origin_s = stamp_s - (time_s + 1 / self.fps)
                if stamp_s is None or origin_s is None:
                    time_s += 1 / self.fps
                else:
                    time_s = max(stamp_s - origin_s, time_s + 1e-3)
                check_duration(self.path, time_s)
                stamp = NO_ENTRY if decoded.pts is None else decoded.pts
                if decoded.key_frame and NO_ENTRY < stamp <= highest_stamp < -NO_ENTRY:  # It may mean two frames.
                    self.timeline.forget_entries()
                    highest_stamp = -NO_ENTRY
                entry = stamp if decoded.key_frame and stamp > highest_stamp else NO_ENTRY
                highest_stamp = max(highest_stamp, stamp)
                self.timeline.add(round(max(time_s, 0.0), 6), entry)
                yield self._picture(index, self.timeline.times_s[-1], decoded, aspect)
        if index < 0:
            raise InputError(self.path, "no frame of it can be decoded")

    def pictures_from(self, index: int, timeline: Timeline) -> Generator[Picture]:
        starts = np.flatnonzero(np.asarray(timeline.entries)[1 : index + 1] != NO_ENTRY)[::-1][:_SEEK_TRIES] + 1
        # In an MPEG stream a seek may land after the frame asked for, so earlier ones are tried, and then the start.
        known: dict[int | None, int] = {timeline.entries[start]: int(start) for start in starts}
        for target in [*known.values(), 0]:
            with self._open() as container, contextlib.suppress(av.FFmpegError):
                stream = container.streams.video[0]
                aspect, position = float(stream.sample_aspect_ratio or 1), None if target else 0
                if target:
                    container.seek(timeline.entries[target], stream=stream)
                for decoded in filter(None, self._decode(container)):
                    if position is None and decoded.key_frame:
                        position = known.get(decoded.pts)
                        if position is None and (decoded.pts is None or decoded.pts > timeline.entries[starts[0]]):
                            break
                    if position is not None and position < len(timeline.times_s):
                        yield self._picture(position, timeline.times_s[position], decoded, aspect)
                        position += 1
                if position is not None:
                    return

    def _decode(self, container: av.container.InputContainer) -> Iterator[av.VideoFrame | None]:
        """The pictures in display order, with None wherever something is damaged or missing."""
        stream, end_s = container.streams.video[0], 0.0
        try:
            for packet in container.demux():
                stamp = packet.pts if packet.pts is not None else packet.dts
                if stamp is not None and packet.time_base:
                    end_s = max(end_s, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != stream.index:
                    continue
                try:
                    pictures = stream.decode(packet)
                except av.FFmpegError:
                    yield None
                    continue
                yield from pictures
                if packet.is_corrupt or any(picture.is_corrupt for picture in pictures):
                    yield None
        except av.FFmpegError:
            yield None
        if end_s < self._declared_s - max(_MISSING_END_S, 1.5 / self.fps):
            yield None
