"""The outlines that reviewers drew, as a data set that `train` and `evaluate` take."""

import re
from pathlib import Path

import numpy as np

from polypmeter.errors import PolypmeterError, UsageError
from polypmeter.media.masks import from_polygons
from polypmeter.media.stills import write_image
from polypmeter.pipeline.sampling import HOLD_S
from polypmeter.reports.csv_files import Row, write_csv
from polypmeter.web.review.case import Case
from polypmeter.web.review.proposing import outline_near
from polypmeter.web.review.responses import handle
from polypmeter.web.review.session import ReviewSession


def export_outlines(session: ReviewSession, folder: Path) -> tuple[int, list[str]]:
    """Returns the number of frames, and why any are missing. A mask holds every polyp of its frame that counts."""
    if folder.is_dir() and any(folder.iterdir()):
        raise UsageError(f"{folder}: give a new or an empty folder, so that no outline stays that was undone")
    rows: list[Row] = []
    problems = []
    for name in session.reviewed:
        sequence = f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[-60:]}-{handle(name)[:6]}"
        try:
            case = session.case(name)
            for index in sorted({index for one in case.findings if one.counts for index in one.drawn_indices}):
                image, picture = f"{sequence}-{index:06d}", case.footage.required_picture(index)
                mask, counts = _mask(case, index, picture)
                write_image(folder / "images" / f"{image}.png", picture)
                write_image(folder / "masks" / f"{image}.png", mask)
                row: Row = {"image": image, "sequence": sequence, "recording": name, "frame": index, "format": 1}
                rows.append(row | counts)
        except PolypmeterError as error:
            problems.append(f"{name}: {error}")
    if rows:
        write_csv(folder / "sequences.csv", list(rows[0]), rows)
    return len(rows), problems


def _mask(case: Case, index: int, picture: np.ndarray) -> tuple[np.ndarray, Row]:
    """With how many of its outlines are drawn, how many are the model's, and how many polyps in view have none."""
    footage, polygons = case.footage, []
    counts = {"drawn_outlines": 0, "model_outlines": 0, "missing_outlines": 0}
    time_s = footage.times_s[index]
    for finding in (finding for finding in case.findings if finding.counts):
        nearest = min(finding.frames, key=lambda seen: abs(seen.index - index))
        on_page = [footage.to_page(polygon) for polygon in nearest.polygons]
        is_drawn = nearest.index in finding.drawn_indices
        if nearest.index == index and not nearest.carried:
            polygons += on_page
            counts["drawn_outlines" if is_drawn else "model_outlines"] += 1
        elif finding.decision.parts and abs(nearest.time_s - time_s) < HOLD_S:
            # The analysis passed over this frame, and another frame's outline would be a wrong label.
            found = [one.polygon for near in on_page if (one := outline_near(footage.segmenter, picture, near))]
            polygons += found
            counts["model_outlines" if found else "missing_outlines"] += 1
    return from_polygons(polygons, picture.shape) & footage.view.mask, dict(counts)
