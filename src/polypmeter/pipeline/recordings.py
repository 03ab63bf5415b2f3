"""A whole recording through an Analyzer."""

from dataclasses import replace
from pathlib import Path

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
    view_xyxy: tuple[int, int, int, int] | None = None,
    fps: float | None = None,
) -> Analysis:
    """Find and size the polyps in a video file or, given `fps`, a folder of numbered frames.

    A recording that is damaged part-way gives what was readable, with `complete` false. One that cannot be read
    at all raises InputError.
    """
    analyzer = Analyzer(
        model=model, min_confidence=min_confidence, lens=lens, size_model=size_model, view_xyxy=view_xyxy
    )
    return run(analyzer, open_recording(Path(path), fps))


def run(analyzer: Analyzer, recording: Recording, label: str | None = None) -> Analysis:
    """Feed a new Analyzer the recording, under a progress bar if it has a `label`. Outlines are on the stored grid."""
    indices = []
    for frame in track(recording, label, recording.expected_frames) if label else recording:
        analyzer.feed(frame.rgb, frame.time_s)
        indices.append(frame.index)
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
