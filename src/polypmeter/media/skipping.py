"""Leaves frames undecoded that nobody will look at, and that no other frame is built on."""

import heapq
import math

import av
from av.video.stream import VideoStream

_ROUNDING_S = 2e-3  # Containers round their times to a millisecond.
_DEEPEST_REORDERING_S = 0.6
_LEAST_PIXELS = 1280 * 720  # Below it there is little to gain, and damage to any frame is then noticed.
_TIMED_FORMATS = ("mov", "matroska")


def slot_of(time_s: float, fps: float) -> int:
    """Time is cut into `fps` slots a second."""
    return math.floor((time_s + _ROUNDING_S) * fps)


def can_skip(stream: VideoStream, first: av.VideoFrame) -> bool:
    """Only where each packet is one frame, and says when that is shown. In HEVC, a frame that is marked as no
    reference may still be one for a higher temporal layer."""
    is_timed = stream.container.format.name.split(",")[0] in _TIMED_FORMATS and first.pts is not None
    is_large = first.width * first.height >= _LEAST_PIXELS
    return stream.codec_context.name == "h264" and is_timed and is_large and not first.interlaced_frame


class Skipper:
    """Lets the decoder skip B-frames, but leaves a frame in each slot of time, counted from the `first` picture."""

    def __init__(self, stream: VideoStream, first: av.VideoFrame, fps: float) -> None:
        self._codec, self._fps, self._tick_s = stream.codec_context, fps, float(stream.time_base or 0)
        self._origin = self._shown = self._highest = first.pts or 0
        self._filled: set[int] = set()
        self._offered: list[int] = []
        self._is_stopped = False

    def offer(self, packet: av.Packet) -> None:
        """Before each packet is decoded."""
        may_skip = False
        if (stamp := packet.pts) is not None and not (self._is_stopped or packet.is_discard):
            # Stamps that merely count the packets never fall, and say nothing of the order of the frames.
            is_reordered = self._shown < stamp < self._highest < stamp + _DEEPEST_REORDERING_S / self._tick_s
            may_skip = is_reordered and self._slot(stamp) in self._filled and stamp not in self._offered
            self._filled.add(self._slot(stamp))
            self._highest = max(self._highest, stamp)
            if may_skip:
                heapq.heappush(self._offered, stamp)
        self._codec.skip_frame = "NONREF" if may_skip else "DEFAULT"

    def stop(self, failed: av.Packet | None = None) -> None:
        """After damage, a packet that gives no picture may have been lost, and not skipped."""
        self._is_stopped = True
        self._offered = sorted(stamp for stamp in self._offered if failed is None or stamp != failed.pts)

    def skipped_before(self, picture: av.VideoFrame) -> list[int]:
        """The stamps of the frames that lie between the last picture and this one."""
        if picture.pts is None:
            return []
        self._shown, skipped = picture.pts, []
        self._filled = {slot for slot in self._filled if slot >= self._slot(self._shown)}
        while self._offered and self._offered[0] <= self._shown:
            skipped.append(heapq.heappop(self._offered))
        return [stamp for stamp in skipped if stamp != self._shown]

    def _slot(self, stamp: int) -> int:
        return slot_of((stamp - self._origin) * self._tick_s, self._fps)
