"""Recordings for the benchmarks, made once and kept."""

import contextlib
import platform
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from polypmeter.media.stills import read_image
from polypmeter.research.simulation.output import Simulation
from polypmeter.research.splicing.output import Splicer
from polypmeter.research.splicing.plan import Shot
from polypmeter.research.splicing.reels import Reels
from polypmeter.research.splicing.selection import read_selection
from polypmeter.threads import cores

HOME = Path("runs/benchmarks")
FPS = 30
LOOP_S = 60


def simulated(seed: int, duration_s: float, fps: int, polyps: int = 1, size_mm: float = 10) -> list[np.ndarray]:
    folder = HOME / f"clip-{seed}-{duration_s}-{fps}-{polyps}-{size_mm}"
    if not (folder / "sequences.csv").exists():
        Simulation(seed=seed, height_px=224, size_mm=size_mm, shape="sessile").write_clip(
            folder, duration_s, fps, polyps
        )
    return [read_image(folder / f"images/{index}.jpg") for index in range(round(duration_s * fps))]


def write_video(path: Path, frames: Iterable[np.ndarray], **options: str) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "g": "60"} | options)
        for index, rgb in enumerate(frames):
            if not index:
                stream.height, stream.width = rgb.shape[:2]
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _screens() -> Iterator[np.ndarray]:
    """Each third has 5 s of another polyp, amid 15 s of another sequence without one."""
    reels, rng = Reels.of(read_selection(Path("recipes/splices/tuning.toml")), Path("data")), np.random.default_rng(0)
    shots = []
    for polyp, colon in zip(reels.polyps[:3], reels.colon[1:4], strict=True):
        before, visit, after = (
            Shot(reel, [step % len(reel.examples) for step in range(*(round(end / reel.hold_s) for end in span_s))])
            for reel, span_s in ((colon, (0, 8)), (polyp, (0, 5)), (colon, (8, 15.1)))
        )
        shots += [before, visit, after]
    noise = rng.integers(0, 6, (1080 + 99, 1920, 3), np.uint8)
    for _, rgb, _ in islice(Splicer(reels, fps=FPS, height_px=1080).frames(shots, rng), LOOP_S * FPS):
        screen = cv2.copyMakeBorder(rgb, 0, 0, 0, 1920 - rgb.shape[1], cv2.BORDER_CONSTANT)
        yield cv2.add(screen, noise[rng.integers(99) :][:1080], mask=screen[..., 0])


def procedure(minutes: float) -> Path:
    """A minute of real tuning frames on a recorder's screen, looped: 1080p30 H.264 at 8 Mbit/s, with sensor noise."""
    path, loop = HOME / f"procedure-{minutes:g}.mp4", HOME / "minute.mp4"
    if not loop.exists():
        HOME.mkdir(parents=True, exist_ok=True)
        write_video(HOME / "partial.mp4", _screens(), b="8M").replace(loop)
    if not path.exists():
        with av.open(str(path), "w") as container:
            with av.open(str(loop)) as source:
                stream = container.add_stream_from_template(source.streams.video[0])
            for turn in range(round(minutes * 60 / LOOP_S)):
                with av.open(str(loop)) as source:
                    for packet in (packet for packet in source.demux() if packet.size):
                        shift = int(Fraction(turn * LOOP_S) / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        container.mux(packet)
    return path


def timed(*arguments: object) -> tuple[float, float]:
    """A command's seconds, start-up included, and its peak of resident memory in MB."""
    began, peak = time.perf_counter(), 0
    command = psutil.Popen([sys.executable, "-m", "polypmeter", *map(str, arguments)], stdout=subprocess.DEVNULL)
    ended = threading.Thread(target=command.wait)
    ended.start()
    while ended.is_alive():
        with contextlib.suppress(psutil.Error):
            peak = max(peak, command.memory_info().rss)
        ended.join(0.02)
    if command.returncode:
        raise SystemExit(f"polypmeter {arguments[0]} failed")
    return time.perf_counter() - began, peak / 1e6


def processor() -> str:
    """In words. Only Linux says whether it has VNNI."""
    if sys.platform != "linux":
        return f"{platform.processor()}, {cores()} cores"
    about = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name = (
        f"{about.get('model name', platform.machine())} (family {about.get('cpu family')}, model {about.get('model')})"
    )
    return f"{name}, {cores()} cores, {'with' if 'vnni' in about.get('flags', '') else 'without'} VNNI"
