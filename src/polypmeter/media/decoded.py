"""Recordings whose pictures FFmpeg decodes, from a file or live."""

import logging
import math
import threading
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from polypmeter.media.colours import HDR_CURVES, to_rgb
from polypmeter.media.limits import check_pixels
from polypmeter.media.recording import Picture, Recording

_SAME_SHAPE = 0.02


class FFmpegRecording(Recording):
    """Takes its grid from the first picture. Later ones of that shape are resized to it, if they must be."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reformatter = VideoReformatter()  # Setting one up takes longer than converting a frame.
        self._converting = threading.Lock()
        self._holds_fields = False
        self._first_coded_aspect = self._aspect_now = 1.0

    def _picture(self, index: int, time_s: float, decoded: av.VideoFrame, stream: VideoStream) -> Picture:
        if not self.width:
            self._take_grid(decoded, stream)
        return Picture(index, time_s, partial(self._convert, decoded))

    def _change_of_shape(self, decoded: av.VideoFrame, stream: VideoStream, time_s: float) -> str | None:
        """The problem, if this picture would be distorted on the grid. Nor would the view or the lens hold for it."""
        if not self.width:
            return None
        if decoded.key_frame:  # The decoder runs ahead of its pictures, and a new aspect starts at a key frame.
            coded_aspect = _coded_aspect(stream)
            self._aspect_now = self.pixel_aspect if coded_aspect == self._first_coded_aspect else coded_aspect
        width, height = round(decoded.width * self._aspect_now), self._full_height(decoded)
        if abs(width * self.height / (height * self._square_width) - 1) < _SAME_SHAPE:
            return None
        sizes = f"from {self._square_width} x {self.height} to {width} x {height}"
        return f"the picture changes {sizes} at {time_s:.1f} s, where reading stopped; analyse the rest on its own"

    def _take_grid(self, decoded: av.VideoFrame, stream: VideoStream) -> None:
        aspect = float(stream.sample_aspect_ratio or 1)  # A container's own overrides the codec's.
        check_pixels(self.path, round(decoded.width * max(aspect, 1)), decoded.height)
        self._holds_fields = stream.codec_context.name == "hevc"
        self.width, self.height = decoded.width, self._full_height(decoded)
        self.interlaced = bool(decoded.interlaced_frame)
        self.pixel_aspect = self._aspect_now = aspect
        self._first_coded_aspect = _coded_aspect(stream)
        if matrix := decoded.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            self.mirrored, self.quarter_turns = a * d < b * c, round(math.atan2(c, d) / (math.pi / 2)) % 4

    def _full_height(self, decoded: av.VideoFrame) -> int:
        """HEVC stores each field as a picture of its own."""
        return decoded.height * (2 if self._holds_fields and decoded.interlaced_frame else 1)

    def _convert(self, decoded: av.VideoFrame) -> np.ndarray:
        with self._converting:
            rgb = to_rgb(decoded, self._reformatter)
        # One field alone: the two were taken at different times.
        return self._upright(rgb[::2] if decoded.interlaced_frame and not self._holds_fields else rgb)


def warn_of_hdr(decoded: av.VideoFrame) -> None:
    """It names no file, since the batch may be pseudonymized."""
    if curve := HDR_CURVES.get(decoded.color_trc):
        warning = (
            "polypmeter: warning: a recording is HDR (%s), and is converted to SDR; check its colours in the report"
        )
        logging.getLogger(__name__).warning(warning, curve)


def _coded_aspect(stream: VideoStream) -> float:
    return float(stream.codec_context.sample_aspect_ratio or 1)
