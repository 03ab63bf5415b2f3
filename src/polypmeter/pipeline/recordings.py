"""A whole recording through an Analyzer."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from polypmeter.errors import UsageError
from polypmeter.media.frame_maps import FrameMaps
from polypmeter.media.stills import read_depth_mm
from polypmeter.media.video import Recording, open_recording
from polypmeter.pipeline.analyzer import MIN_CONFIDENCE, Analyzer
from polypmeter.pipeline.inputs import PathName
from polypmeter.progress import track
from polypmeter.results import Analysis, Polyp


def analyze(
    path: PathName,
    *,
    model: str | Path = "accurate",
    min_confidence: float = MIN_CONFIDENCE,
    lens: str | Path = "generic",
    size_model: str | Path | None = None,
    calibration: str | Path | None = None,
    view_xyxy: tuple[int, int, int, int] | None = None,
    fps: float | None = None,
    depth: PathName | None = None,
    depth_unit_mm: float | None = None,
) -> Analysis:
    """Find and size the polyps in a video file or, given `fps`, a folder of numbered frames.

    `depth` is a folder of depth maps named by frame number, in units of `depth_unit_mm`. A recording that is
    damaged part-way gives what was readable, with `complete` false. One that cannot be read at all raises InputError.
    """
    if (depth is None) != (depth_unit_mm is None) or (depth_unit_mm is not None and not 0 < depth_unit_mm < math.inf):
        raise UsageError("depth and depth_unit_mm go together, and the unit must be above 0")
    analyzer = Analyzer(
        model=model,
        min_confidence=min_confidence,
        lens=lens,
        size_model=size_model,
        calibration=calibration,
        view_xyxy=view_xyxy,
    )
    recording = open_recording(Path(path), fps)
    maps = depth_maps(Path(depth), depth_unit_mm, recording) if depth is not None and depth_unit_mm else None
    return run(analyzer, recording, depth=maps)


def depth_maps(folder: Path, unit_mm: float, recording: Recording) -> FrameMaps:
    return FrameMaps(folder, recording, partial(read_depth_mm, unit_mm=unit_mm), "depth")


def run(analyzer: Analyzer, recording: Recording, label: str | None = None, depth: FrameMaps | None = None) -> Analysis:
    """Feed a new Analyzer the recording, under a progress bar if it has a `label`. Outlines are on the stored grid."""
    indices = []
    for frame in track(recording, label, recording.expected_frames) if label else recording:
        analyzer.feed(frame.rgb, frame.time_s, depth_mm=depth.of(frame.index) if depth else None)
        indices.append(frame.index)
    if depth and not recording.problem:
        depth.check_all_used(len(indices))
    analysis = analyzer.finish()

    def as_stored(polyp: Polyp) -> Polyp:
        frames = (
            replace(seen, index=indices[seen.index], polygons=tuple(map(recording.to_stored, seen.polygons)))
            for seen in polyp.frames
        )
        return replace(polyp, frames=tuple(frames), best=replace(polyp.best, index=indices[polyp.best.index]))

    return replace(
        analysis,
        source=replace(analysis.source, width=recording.width, height=recording.height),
        polyps=tuple(map(as_stored, analysis.polyps)),
        problem=recording.problem,
    )
