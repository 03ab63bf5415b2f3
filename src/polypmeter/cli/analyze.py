"""polypmeter analyze"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from polypmeter.cli.common import (
    CalibrationFile,
    DepthUnit,
    LensName,
    Model,
    Out,
    SizeModel,
    ViewBox,
    complain,
    depth_with_unit,
    require_positive,
    say,
    view_box,
)
from polypmeter.errors import InputError


def analyze(
    inputs: Annotated[list[Path], typer.Argument(readable=False, help="Videos, or folders to search for them.")],
    out: Out,
    masks: Annotated[bool, typer.Option("--masks", help="Write a mask for each frame that shows a polyp.")] = False,
    overlay: Annotated[bool, typer.Option("--overlay", help="Write overlay.mp4, with outlines and sizes.")] = False,
    model: Model = "accurate",
    min_confidence: Annotated[
        float | None, typer.Option(help="From 0 to 1; 0.7 if not given. Lower finds more polyps, and more false ones.")
    ] = None,
    lens: LensName = "generic",
    size_model: SizeModel = None,
    calibration: CalibrationFile = None,
    depth: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Depth maps named by frame; a folder each for several videos."),
    ] = None,
    depth_unit_mm: DepthUnit = None,
    view: ViewBox = None,
    fps: Annotated[float | None, typer.Option(help="Read folders of numbered frames as videos of this rate.")] = None,
) -> None:
    """Find and size the polyps in recordings."""
    from polypmeter.batch.finding import find_recordings
    from polypmeter.batch.running import Batch
    from polypmeter.pipeline.analyzer import MIN_CONFIDENCE, Analyzer
    from polypmeter.reports.wording import polyp_line

    require_positive(fps, "--fps")
    new_analyzer = partial(
        Analyzer,
        model=model,
        min_confidence=MIN_CONFIDENCE if min_confidence is None else min_confidence,
        lens=lens,
        size_model=size_model,
        calibration=calibration,
        view_xyxy=view_box(view),
    )
    batch = Batch(out, new_analyzer, fps, masks, overlay, depth_with_unit(depth, depth_unit_mm))
    failed = False
    for item, outcome in batch.run(find_recordings(inputs, out, bool(fps), [depth] if depth else [])):
        if isinstance(outcome, InputError):
            complain(outcome)
            failed = True
            continue
        if not outcome.complete:
            complain(f"{item.path}: incomplete: {outcome.problem}")
            failed = True
        count = len(outcome.polyps)
        say(f"{item.name}: {count or 'no'} polyp{'s' * (count != 1)}; see {out / item.name / 'report.html'}")
        for polyp in outcome.polyps:
            say(f"  {polyp_line(polyp)}")
    raise typer.Exit(int(failed))
