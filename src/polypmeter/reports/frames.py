"""Outputs with a picture a frame: masks, which follow the review, and the overlay video, which is the model's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from polypmeter.deciding.findings import Finding
from polypmeter.detection.blanking import BlankedView
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.moving_view import ViewHistory
from polypmeter.detection.recogniser import Recogniser
from polypmeter.media.masks import from_polygons
from polypmeter.media.recording import Recording
from polypmeter.media.video_writer import VideoWriter
from polypmeter.pipeline.outside import OutsideWatcher
from polypmeter.pipeline.sampling import HOLD_S
from polypmeter.reports.drawing import draw_caption, draw_outline
from polypmeter.reports.wording import size_words
from polypmeter.results import Analysis, Detection, Polyp, VideoInfo
from polypmeter.store.files import digest, replacing

MASK_FILES = f"masks/{'[0-9]' * 6}*.png"
_OUTLINES_KEY = "polypmeter outlines"
_OVERLAY_CAPTION = "Model only: shows no review"


def by_frame(polyps: tuple[Polyp, ...]) -> dict[int, list[tuple[Polyp, Detection]]]:
    frames: dict[int, list[tuple[Polyp, Detection]]] = {}
    for polyp in polyps:
        for seen in polyp.frames:
            frames.setdefault(seen.index, []).append((polyp, seen))
    return frames


class ShownViews:
    """What pictures of a recording show. Those `in_one_box` have one size, also if the recorder moved the view."""

    def __init__(self, analysis: Analysis, in_one_box: bool = True) -> None:
        polygon, blanking = analysis.view_polygon, analysis.blanking
        self._views = None if polygon is None else ViewHistory.of(polygon, analysis.view_moves)
        if self._views and in_one_box:
            self._views = self._views.enclosed
        if self._views and blanking:
            self._views = replace(self._views, views=tuple(BlankedView.of(one, blanking) for one in self._views.views))

    def at(self, time_s: float) -> FieldOfView | None:
        """In a pseudonymized recording, its `cut_out` also blanks. None if no frame showed one."""
        return self._views.at(time_s) if self._views else None


def view_picture(rgb: np.ndarray, view: FieldOfView | None) -> np.ndarray:
    """Where no tissue was ever seen it is black, since what was on the screen may name the patient."""
    return view.cut_out(rgb) if view else np.zeros_like(rgb)


def may_be_shown(analysis: Analysis, time_s: float) -> bool:
    """Whether an export may hold a picture of the frame at that time."""
    return analysis.is_inside(time_s) and not (analysis.blanking and analysis.blanking.withholds_pictures)


def black_picture(rgb: np.ndarray, view: FieldOfView | None) -> np.ndarray:
    """In place of the `view_picture` of a frame that may not be shown."""
    return np.zeros_like(view.crop(rgb) if view else rgb)


def write_masks(source: VideoInfo, findings: Sequence[Finding], folder: Path) -> list[Path]:
    """Of the polyps that count. Each file notes its outlines, so a decision costs only the masks that it changes."""
    folder.mkdir(exist_ok=True)
    masks: dict[Path, list[np.ndarray]] = {}
    for seen in (seen for finding in findings if finding.counts for seen in finding.frames):
        masks.setdefault(folder / f"{seen.index:06d}.png", []).extend(seen.polygons)
    for path, polygons in masks.items():
        outlines = digest([polygon.tolist() for polygon in polygons])
        if _noted_outlines(path) != outlines:
            notes = PngInfo()
            notes.add_text(_OUTLINES_KEY, outlines)
            mask = from_polygons(polygons, (source.height, source.width))
            with replacing(path) as partial:
                Image.fromarray(mask.astype(np.uint8) * 255).save(partial, pnginfo=notes, compress_level=1)
    return list(masks)


def _noted_outlines(path: Path) -> str | None:
    try:
        with Image.open(path) as image:
            return image.info.get(_OUTLINES_KEY)
    except OSError:
        return None


def write_overlay(analysis: Analysis, recording: Recording, path: Path) -> None:
    """A second pass, since only now is it known which outlines were polyps. It shows the view alone, and is black
    outside the body."""
    frames, views = by_frame(analysis.polyps), ShownViews(analysis)
    shown: list[tuple[Polyp, Detection]] = []
    hold_s = 0 if analysis.settings.every_frame else HOLD_S
    # Analysis passes over most frames, and a card or a face between two that it took must not get out.
    is_watched = analysis.blanking and not analysis.settings.all_inside
    # A black frame here hides no polyp from the tables, so any doubt is enough.
    watcher = OutsideWatcher(Recogniser(), leaves=0.5) if is_watched else None
    with replacing(path) as partial, VideoWriter(partial, recording.fps) as video:
        for frame in recording:
            view = views.at(frame.time_s)
            is_shown = may_be_shown(analysis, frame.time_s) and not (watcher and watcher.is_outside(frame, view))
            picture = view_picture(frame.rgb, view) if is_shown else black_picture(frame.rgb, view)
            shown = frames.get(frame.index) or [pair for pair in shown if frame.time_s - pair[1].time_s < hold_s]
            for polyp, seen in shown:
                polygons = [recording.to_upright(p) - (view.origin_xy if view else 0) for p in seen.polygons]
                draw_outline(picture, polygons, f"{polyp.id}: {size_words(polyp.size)}")
            if is_shown:
                draw_caption(picture, _OVERLAY_CAPTION)
            video.write(picture, frame.time_s)
