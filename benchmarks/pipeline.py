"""Speed and memory of `analyze` on 1080p30: python benchmarks/pipeline.py MINUTES [MODEL...]

A shared machine's speed drifts, so decoding alone is timed just before and just after each model.
"""

import shutil
import sys
import time

import av
from recordings import HOME, procedure, processor, timed

import polypmeter
from polypmeter.threads import threads


def decoding_a_minute_s() -> float:
    """Every frame, on all cores, without converting its colours."""
    video, began = procedure(1), time.perf_counter()
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = threads()
        for _ in container.decode(video=0):
            pass
    return time.perf_counter() - began


minutes, models = float(sys.argv[1]), sys.argv[2:] or ["accurate", "depthpolyp"]
video, before_s = procedure(minutes), decoding_a_minute_s()
print(processor())
for model in models:
    out = HOME / f"out-{minutes:g}"
    shutil.rmtree(out, ignore_errors=True)
    seconds, peak_mb = timed("analyze", video, "-o", out, "--model", model)
    after_s = decoding_a_minute_s()
    decoding_s, before_s = minutes * (before_s + after_s) / 2, after_s
    visits = sum(len(polyp.visits) for polyp in polypmeter.load(out / video.stem).polyps)
    speed = (
        f"{60 * minutes / seconds:.2f} times real time, {seconds / decoding_s:.2f} times decoding's {decoding_s:.1f} s"
    )
    stored_mb = (out / video.stem / "observations.zip").stat().st_size / 1e6
    print(f"{model}: {seconds:.1f} s, {speed}, {peak_mb:.0f} MB; {visits} visits, stored in {stored_mb:.1f} MB")
    again_s, _ = timed("analyze", video, "-o", out, "--model", model, "--lens", "cf-hq190l", "--min-confidence", 0.6)
    print(f"  again, with another lens and confidence: {again_s:.1f} s, {again_s / seconds:.0%} of that", flush=True)
