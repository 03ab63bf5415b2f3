"""Writes H.264 MP4, a frame at a time."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

# MP4 counts a frame's duration in 31 bits. In these ticks, they hold the longest gap of a recording that is read.
_TIME_BASE = Fraction(1, 12000)
_BT709 = 1
# Without this, x264's rate control depends, on AVX-512 processors, on what its memory held before.
REPEATABLE = {"x264opts": "cpu-independent"}
# In short fragments that stand on their own, so that a kill loses only the last.
_LIVE_CONTAINER = {"movflags": "empty_moov+default_base_moof", "frag_duration": "200000", "flush_packets": "1"}


class VideoWriter:
    """Frames keep their own times; `fps` is only the nominal rate. A `live` one encodes each frame at once, and its
    file can be read at any moment. `key_stamps` are those of the key frames that have been encoded."""

    def __init__(self, path: Path, fps: float, live: bool = False, comment: str = "") -> None:
        self._file = path.open("wb", buffering=0 if live else -1)
        self._container = av.open(self._file, "w", format="mp4", options=_LIVE_CONTAINER if live else None)
        self._container.metadata.update({"comment": comment} if comment else {})
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        self._codec = self._stream.codec_context
        self._codec.options = {"crf": "19", "preset": "veryfast"} | REPEATABLE
        if live:
            self._codec.options |= {"preset": "superfast", "tune": "zerolatency", "g": str(max(round(fps), 2))}
        self.key_stamps: set[int] = set()
        self._codec.pix_fmt, self._codec.colorspace, self._codec.time_base = "yuv420p", _BT709, _TIME_BASE
        self._last_pts = -1

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._file, self._container:
            if self._last_pts >= 0:
                self._container.mux(self._stream.encode())

    def write(self, rgb: np.ndarray, time_s: float) -> int:
        """Returns the frame's timestamp in the file."""
        rgb = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)))  # 4:2:0 needs even sides.
        if self._last_pts < 0:
            self._codec.height, self._codec.width = rgb.shape[:2]
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
        self._last_pts = max(self._last_pts + 1, round(time_s / _TIME_BASE))
        frame.pts, frame.time_base = self._last_pts, _TIME_BASE
        packets = self._stream.encode(frame)
        self.key_stamps.update(packet.pts or 0 for packet in packets if packet.is_keyframe)
        self._container.mux(packets)
        return self._last_pts
