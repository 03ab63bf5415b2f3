"""Overhead of a batch, and how fast its review opens and seeks: python benchmarks/batch.py [OUT_OF_A_LONG_VIDEO]

The recordings are black and one frame long, so that analysing them takes almost nothing.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
from recordings import timed, write_video


@contextmanager
def review(out: Path) -> Iterator[Callable[[str], dict]]:
    command = [sys.executable, "-m", "polypmeter", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        link, opener = re.search(r"http://\S+", server.stdout.readline())[0], build_opener(ProxyHandler({}))
        yield lambda path: json.load(opener.open(link + path))
        server.terminate()


def seconds(get: Callable[[str], dict], path: str) -> float:
    began = time.perf_counter()
    get(path)
    return time.perf_counter() - began


for count in (20, 200):
    with tempfile.TemporaryDirectory() as name:
        archive, out = Path(name, "archive"), Path(name, "out")
        archive.mkdir()
        write_video(archive / "0.mp4", [np.zeros((224, 280, 3), np.uint8)])
        alone_s = {words: timed("analyze", archive, "-o", Path(name, "one"))[0] for words in ("analysed", "skipped")}
        for number in range(1, count):
            shutil.copy(archive / "0.mp4", archive / f"{number}.mp4")
        for words, start_up_s in alone_s.items():
            each_ms = 1000 * (timed("analyze", archive, "-o", out)[0] - start_up_s) / (count - 1)
            print(f"{count} recordings {words}: {each_ms:.0f} ms each, after {start_up_s:.1f} s of start-up")
        began = time.perf_counter()
        with review(out) as get:
            link_s = time.perf_counter() - began
            print(f"its review: the link after {link_s:.2f} s, the list in {seconds(get, 'batch'):.2f} s")

for out in map(Path, sys.argv[1:]):
    with review(out) as get:
        path = f"recordings/{get('batch')['recordings'][0]['handle']}"
        print(f"{out}: opens in {seconds(get, path):.2f} s")
        times_s = np.random.default_rng(0).uniform(0, get(path)["duration_s"], 30)
        for words, queries in {
            "a drag": [f"time_s={time_s}&rough=true" for time_s in times_s],
            "a jump": [f"time_s={time_s}" for time_s in times_s],
            "a step": [f"index={index}" for index in range(100, 130)],
        }.items():
            ms = [1000 * seconds(get, f"{path}/frame?{query}") for query in queries]
            print(f"{words}: median {np.median(ms):.0f} ms, at most {max(ms):.0f} ms")
