"""report.html: one file, with its pictures inside and no scripts."""

import base64
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from polypmeter.reports import wording
from polypmeter.reports.drawing import snapshot_pictures
from polypmeter.results import Analysis, Polyp

_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)


def write_report(analysis: Analysis, name: str, path: Path, version: str, true_mm: Sequence[float] = ()) -> None:
    """`true_mm` lists the true sizes in a simulated recording."""
    interval_s = analysis.source.duration_s / max(analysis.source.frames, 1)
    cards = [
        (polyp, [_data_url(picture) for picture in snapshot_pictures(polyp.best)], _spans(polyp, interval_s))
        for polyp in analysis.polyps
    ]
    page = _TEMPLATES.get_template("report.html").render(
        analysis=analysis, name=name, cards=cards, version=version, true_mm=true_mm, words=wording
    )
    path.write_text(page, "utf-8", "backslashreplace")


def _spans(polyp: Polyp, interval_s: float) -> list[list[float]]:
    """The start and end of each stretch in which the polyp is outlined."""
    spans: list[list[float]] = []
    for before, seen in zip((None, *polyp.frames), polyp.frames, strict=False):
        if before is None or seen.index > before.index + 1:
            spans.append([seen.time_s, 0])
        spans[-1][1] = seen.time_s + interval_s
    return spans


def _data_url(rgb: np.ndarray) -> str:
    _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
