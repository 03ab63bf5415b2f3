"""Does sampling lose a polyp of `--every-frame`, or move its size?

python benchmarks/sampling.py [FOLDER_OF_FRAMES...]

Simulated polyps show for one second of 30 frames/s video, each at another phase of the sampling. Folders are played
at 5 frames/s, and again at 30 with each frame repeated.
"""

import math
import sys
from pathlib import Path

from recordings import HOME, simulated, write_video

import polypmeter
from polypmeter.media.masks import resize
from polypmeter.media.opening import open_recording


def _size_change(polyp: polypmeter.Polyp, others: tuple[polypmeter.Polyp, ...]) -> float:
    same = max(others, key=lambda one: min(one.last_s, polyp.last_s) - max(one.first_s, polyp.first_s), default=None)
    return same.size.mm / polyp.size.mm - 1 if same and same.size and polyp.size else math.nan


def compare(name: str, video: Path, source: Path) -> None:
    every = polypmeter.analyze(source, every_frame=True, fps=5).polyps
    sampled = polypmeter.analyze(video).polyps
    lasting = [polyp for polyp in every if polyp.last_s - polyp.first_s > 0.79]
    kept = sum(any(one.first_s <= polyp.last_s and polyp.first_s <= one.last_s for one in sampled) for polyp in lasting)
    sizes = " ".join(f"{_size_change(polyp, sampled):+.1%}" for polyp in lasting)
    print(f"{name}: sampling kept {kept} of {len(lasting)}, and reported {len(sampled)}; sizes {sizes}", flush=True)


for seed in range(8):
    frames = simulated(seed, 3, 10)[15:25]
    bare = [resize(rgb, *frames[0].shape[1::-1]) for rgb in simulated(seed, 0.5, 30, polyps=0)[: 8 + seed]]
    video = write_video(HOME / "brief.mp4", [*bare, *(rgb for rgb in frames for _ in range(3)), *bare[:4]])
    compare(f"simulated polyp {seed}", video, video)
for folder in map(Path, sys.argv[1:]):
    small = (resize(frame.rgb, 640, 512) for frame in open_recording(folder, 5))
    video = write_video(HOME / "repeated.mp4", (rgb for rgb in small for _ in range(6)), preset="ultrafast", crf="16")
    compare(str(folder), video, folder)
