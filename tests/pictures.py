"""Small pictures and videos for tests."""

from fractions import Fraction

import av
import cv2
import numpy as np

from polypmeter.media.video_writer import REPEATABLE


def disc(shape, x, y, radius):
    rows, columns = np.mgrid[: shape[0], : shape[1]]
    return np.hypot(columns - x, rows - y) <= radius


def tissue(height=120, width=160, seed=0):
    """Smooth reddish texture."""
    coarse = np.random.default_rng(seed).uniform(0.6, 1, (height // 8, width // 8, 1)) * (240, 130, 110)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)


def on_screen(rgb, left=200, top=20, border=16):
    """The picture as a recorder shows it: off-centre on dark grey, with text and a green inset."""
    height, width = rgb.shape[:2]
    screen = np.full((height + 2 * top, width + left + 30, 3), border, np.uint8)
    screen[top : top + height, left : left + width] = np.maximum(rgb, border)
    screen[-90:, :left] = (45, 185, 145)
    cv2.putText(screen, "ID 0042", (8, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1)
    return screen


def write_video(
    path, frames, codec="libx264", pix_fmt="yuv420p", rate=25, pts=None, setup=None, convert=None, **options
):
    with av.open(str(path), "w", options=options.pop("container", None)) as container:
        stream = container.add_stream(codec, rate, options | (REPEATABLE if codec == "libx264" else {}))
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = pix_fmt, 8_000_000
        if setup:
            setup(stream)
        for i, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame = frame.reformat(format=pix_fmt, **(convert or {}))
            frame.pts, frame.time_base = pts[i] if pts else i, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
