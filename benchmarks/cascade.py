"""Does the searcher lose a polyp that `accurate` counts on every sampled frame, add a row, or move a size?

python benchmarks/cascade.py [VIDEO...]

Besides the videos, simulated polyps of 3 mm show for one second, each at another phase of the sampling.
"""

import sys
from pathlib import Path

import numpy as np
from recordings import HOME, simulated, write_video
from scipy.optimize import linear_sum_assignment

import polypmeter
from polypmeter.runtime.model_file import BUNDLED

UNGATED = BUNDLED / "accurate.onnx"  # A model that is given as a file is never gated.


def _shared_s(polyp: polypmeter.Polyp, other: polypmeter.Polyp) -> float:
    return sum(max(0, min(a[1], b[1]) - max(a[0], b[0])) for a in polyp.visits for b in other.visits)


def compare(name: str, video: Path) -> list[float]:
    """Returns the change in each size."""
    plain, searched = polypmeter.analyze(video, model=UNGATED), polypmeter.analyze(video)
    shared_s = np.zeros((len(plain.polyps), len(searched.polyps)))
    for row, column in np.ndindex(shared_s.shape):
        shared_s[row, column] = _shared_s(plain.polyps[row], searched.polyps[column])
    # One to one, since two polyps may be in view together.
    kept = [pair for pair in zip(*linear_sum_assignment(-shared_s), strict=True) if shared_s[pair]]
    pairs = [(plain.polyps[row].size, searched.polyps[column].size) for row, column in kept]
    changes = [after.mm / before.mm - 1 for before, after in pairs if before and after]
    rows = f"kept {len(kept)} of {len(plain.polyps)}, in {len(searched.polyps)} rows"
    possible = f"{len(searched.possible)} possible, from {len(plain.possible)}"
    print(f"{name}: {rows}; {possible}; sizes {' '.join(f'{change:+.1%}' for change in changes)}", flush=True)
    return changes


changes = []
for seed in range(8):
    shown, bare = simulated(seed, 3, 10, size_mm=3)[15:25], simulated(seed, 2.5, 10, polyps=0)[: 5 + 2 * seed]
    video = write_video(HOME / "brief.mp4", (rgb for rgb in [*bare, *shown, *bare[:5]] for _ in range(3)))
    changes += compare(f"simulated polyp {seed}", video)
for video in map(Path, sys.argv[1:]):
    changes += compare(video.stem, video)
print(f"change in size: median {np.median(np.abs(changes)):.1%}, largest {np.abs(changes).max():.1%}")
