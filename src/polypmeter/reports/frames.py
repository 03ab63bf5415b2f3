"""Outputs with a picture a frame: masks, and the overlay video."""

from pathlib import Path

import numpy as np

from polypmeter.media.masks import from_polygons
from polypmeter.media.stills import write_image
from polypmeter.media.video import Recording
from polypmeter.media.video_writer import VideoWriter
from polypmeter.media.view import View
from polypmeter.progress import track
from polypmeter.reports.drawing import draw_outline
from polypmeter.reports.wording import size_words
from polypmeter.results import Analysis, Detection, Polyp


def by_frame(polyps: tuple[Polyp, ...]) -> dict[int, list[tuple[Polyp, Detection]]]:
    frames: dict[int, list[tuple[Polyp, Detection]]] = {}
    for polyp in polyps:
        for seen in polyp.frames:
            frames.setdefault(seen.index, []).append((polyp, seen))
    return frames


def write_masks(analysis: Analysis, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for stale in folder.glob(f"{'[0-9]' * 6}.png"):  # An earlier run's masks would pass for this one's.
        stale.unlink()
    for index, shown in by_frame(analysis.polyps).items():
        polygons = [polygon for _, seen in shown for polygon in seen.polygons]
        write_image(
            folder / f"{index:06d}.png", from_polygons(polygons, (analysis.source.height, analysis.source.width))
        )


def write_overlay(analysis: Analysis, recording: Recording, path: Path) -> None:
    """A second pass, since only now is it known which outlines were polyps. It shows the view alone."""
    frames = by_frame(analysis.polyps)
    view = None if analysis.view_polygon is None else View.from_polygon(analysis.view_polygon)
    with VideoWriter(path, recording.fps) as video:
        for frame in track(recording, "Writing the overlay", analysis.source.frames):
            if view is None:  # No tissue was ever seen, and what was on the screen may name the patient.
                video.write(np.zeros_like(frame.rgb), frame.time_s)
                continue
            picture = view.cut_out(frame.rgb)
            for polyp, seen in frames.get(frame.index, []):
                polygons = [recording.to_upright(polygon) - view.origin_xy for polygon in seen.polygons]
                draw_outline(picture, polygons, f"{polyp.id}: {size_words(polyp.size)}")
            video.write(picture, frame.time_s)
