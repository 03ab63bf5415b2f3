"""Recordings as a stream of frames: video files, and folders of numbered pictures."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from polypmeter.errors import InputError, UsageError
from polypmeter.media.files import STILL_SUFFIXES, list_files, require_file
from polypmeter.media.masks import resize
from polypmeter.media.stills import read_image
from polypmeter.results import Frame

_MISSING_END_S = 0.5
_UNKNOWN_FPS = 25


class Recording:
    """Iterating yields upright frames with square pixels, one at a time; time starts at 0 with the first.

    Afterwards `problem` says whether some of it could not be read, and `width` and `height` give the stored grid.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        self.expected_frames: int | None = None
        self.fps = float(_UNKNOWN_FPS)
        self.width = self.height = 0
        self._turns, self._square_width = 0, 0

    def __iter__(self) -> Iterator[Frame]:
        raise NotImplementedError

    def to_stored(self, points_xy: np.ndarray) -> np.ndarray:
        """Pixels (N, 2) of a yielded frame, on the grid that the file stores."""
        linear, offset = self._stored_to_upright()
        return (
            np.rint((points_xy - offset) @ np.linalg.inv(linear).T)
            .clip(0, (self.width - 1, self.height - 1))
            .astype(np.int32)
        )

    def to_upright(self, points_xy: np.ndarray) -> np.ndarray:
        linear, offset = self._stored_to_upright()
        return np.rint(points_xy @ linear.T + offset).astype(np.int32)

    def map_to_upright(self, values: np.ndarray) -> np.ndarray:
        """A map (H, W) of the stored picture, at any size, on the yielded frames' grid. No two values are blended."""
        size = self._square_width or self.width, self.height
        stretched = cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
        return np.rot90(stretched, self._turns).astype(values.dtype, order="C")

    def _stored_to_upright(self) -> tuple[np.ndarray, np.ndarray]:
        width, height = self._square_width or self.width, self.height
        stretch = width / self.width
        linear, offset = np.diag([stretch, 1.0]), np.array([(stretch - 1) / 2, 0])
        quarter = np.array([[0, 1], [-1, 0]])
        for _ in range(self._turns):
            linear, offset = quarter @ linear, quarter @ offset + (0, width - 1)
            width, height = height, width
        return linear, offset


class VideoFile(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        require_file(path)
        if path.suffix.lower() in STILL_SUFFIXES:
            raise InputError(path, "this is a still image; use `polypmeter segment` or `polypmeter measure`")
        with self._open() as container:
            stream = container.streams.video[0]
            self.fps = float(stream.guessed_rate or stream.average_rate or _UNKNOWN_FPS)
            self._declared_s = (container.duration or 0) / av.time_base
            if container.format.name == "avi":  # FFmpeg shrinks the duration of a cut AVI, but not its frame count.
                self._declared_s = float(stream.frames * (stream.time_base or 0))
            self.expected_frames = stream.frames or round(self._declared_s * self.fps) or None

    def _open(self) -> av.container.InputContainer:
        try:
            # A playlist posing as a video must not make us reach the network.
            container = av.open(
                str(self.path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="ignore"
            )
        except OSError as error:
            raise InputError(self.path, f"it cannot be opened ({error.strerror})") from None
        except av.FFmpegError:
            raise InputError(self.path, "not a video, or cut short before its index was written") from None
        if not container.streams.video or container.format.name == "tty":  # FFmpeg would draw a text file.
            container.close()
            raise InputError(self.path, "it holds no video")
        return container

    def __iter__(self) -> Iterator[Frame]:
        self.problem = None
        index, time_s, origin_s = -1, -1 / self.fps, None
        with self._open() as container:
            aspect = float(container.streams.video[0].sample_aspect_ratio or 1)
            for picture in self._decode(container):
                if picture is None:
                    self.problem = self.problem or f"damaged or cut short at {max(time_s, 0):.1f} s"
                    continue
                index += 1
                if index == 0:
                    self.width, self.height = picture.width, picture.height
                    self._square_width, self._turns = round(picture.width * aspect), round(picture.rotation / 90) % 4
                # Without timestamps, or where they start again, time goes on at the nominal rate.
                stamp_s = picture.time if picture.pts is not None else None
                if stamp_s is not None and (origin_s is None or stamp_s - origin_s < time_s - 1):
                    origin_s = stamp_s - (time_s + 1 / self.fps)
                if stamp_s is None or origin_s is None:
                    time_s += 1 / self.fps
                else:
                    time_s = max(stamp_s - origin_s, time_s + 1e-3)
                yield Frame(index, round(max(time_s, 0.0), 6), self._upright(picture))
        if index < 0:
            raise InputError(self.path, "no frame of it can be decoded")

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

    def _upright(self, picture: av.VideoFrame) -> np.ndarray:
        rgb = picture.to_ndarray(format="rgb24")
        if picture.interlaced_frame:  # One field alone: the two were taken at different times.
            rgb = rgb[::2]
        if rgb.shape[:2] != (self.height, self._square_width):
            rgb = resize(rgb, self._square_width, self.height)
        return np.ascontiguousarray(np.rot90(rgb, self._turns))


class FrameFolder(Recording):
    """Pictures in numeric order, taken as a video of the given rate."""

    def __init__(self, path: Path, fps: float, files: list[Path] | None = None) -> None:
        super().__init__(path)
        if not 0 < fps < np.inf:
            raise UsageError(f"the frame rate must be above 0, not {fps}")
        self.files = files or list_files(path, STILL_SUFFIXES)
        if not self.files:
            raise InputError(path, "the folder holds no pictures")
        self.fps, self.expected_frames = fps, len(self.files)

    def __iter__(self) -> Iterator[Frame]:
        self.problem = None
        for index, file in enumerate(self.files):
            try:
                rgb = read_image(file)
                if self.width and rgb.shape[:2] != (self.height, self.width):
                    raise InputError(file, "its size differs from the first frame's")
            except InputError as error:
                self.problem = self.problem or f"{file.name}, at {index / self.fps:.1f} s: {error.cause}"
                continue
            self.height, self.width = rgb.shape[:2]
            yield Frame(index, index / self.fps, rgb)
        if not self.width:
            raise InputError(self.path, f"none of its pictures can be read ({self.problem})")


def open_recording(path: Path, fps: float | None = None) -> Recording:
    """`fps` is for a folder of frames; a video file has its own times."""
    if not path.is_dir():
        return VideoFile(path)
    if fps is None:
        raise InputError(path, "a folder of frames needs a frame rate (fps)")
    return FrameFolder(path, fps)
