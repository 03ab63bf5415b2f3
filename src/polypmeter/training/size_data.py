"""Examples for MPSE: one polyp's view, with the segmenter's depth and a size label."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from polypmeter.datasets.degradations import Rng
from polypmeter.datasets.layouts import Example
from polypmeter.datasets.size_labels import SizeLabel, read_size_labels
from polypmeter.datasets.tables import read_table
from polypmeter.errors import InputError, UsageError
from polypmeter.media.masks import from_polygons, to_polygons
from polypmeter.media.stills import read_depth_mm
from polypmeter.media.view import View, find_view
from polypmeter.progress import track
from polypmeter.results import ScaleSource
from polypmeter.runtime.segmenter import find_regions
from polypmeter.simulation.output import DEPTH_UNIT_MM, depth_path
from polypmeter.sizing import geometry
from polypmeter.sizing.lenses import Lens
from polypmeter.sizing.views import PolypView
from polypmeter.training import augment
from polypmeter.training.recipe import Source
from polypmeter.training.teachers import Teacher


@dataclass(frozen=True)
class SizeExample:
    """Views of one polyp share `polyp`. `measured_mm` holds what each given scale would make of this view."""

    view: PolypView
    label: SizeLabel
    polyp: str
    measured_mm: dict[ScaleSource, float]


def load_size_examples(source: Source, data: Path, teacher: Teacher, *, as_analysed: bool) -> list[SizeExample]:
    """With `as_analysed`, outlines are the teacher's, as in use, and a polyp that it misses is left out."""
    if source.sizes is None:
        raise UsageError(f"{source.folder}: a size recipe's sources need `sizes`, the name of their label table")
    table = data / source.folder / source.sizes
    labels = read_size_labels(table)
    lenses = _simulated_lenses(table) if source.exact_depth and as_analysed else {}
    labelled = [example for example in source.examples(data) if example.name in labels]
    examples = [
        loaded
        for example in track(labelled, f"Reading {source.folder}")
        if (loaded := _load(example, labels[example.name], teacher, as_analysed, lenses.get(example.name)))
    ]
    if not examples:
        raise InputError(table, "none of its rows names an image with a usable polyp; give names without a suffix")
    return examples


def augmented(view: PolypView, rng: Rng) -> PolypView:
    """Changes that keep the scale: flips, colour, softness, and an outline a little too wide or narrow."""
    flip = np.s_[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    rgb = augment.jitter(np.ascontiguousarray(view.rgb[flip]), 0.25, rng)
    if rng.random() < 0.25:
        rgb = augment.mild_blur(rgb, rng)
    mask = view.mask[flip]
    wobble = cv2.resize(rng.normal(0.5, 0.12, (8, 8)).astype(np.float32), mask.shape[::-1]).clip(0.1, 0.9)
    rough = cv2.blur(mask.astype(np.float32), (9, 9)) > wobble
    keeps_most = rough.sum() > mask.sum() / 2
    return replace(view, rgb=rgb, mask=rough if keeps_most else mask, inverse_depth=view.inverse_depth[flip])


def _load(
    example: Example, label: SizeLabel, teacher: Teacher, as_analysed: bool, lens: Lens | None
) -> SizeExample | None:
    rgb, mask = example.read()
    view = find_view(rgb)
    view_rgb, polygons = view.cut_out(rgb), to_polygons(view.crop(mask) & view.mask)
    if not polygons:
        return None
    mask = truth = from_polygons([max(polygons, key=cv2.contourArea)], view.mask.shape)
    lesson = teacher.lesson(view_rgb)
    if as_analysed and "probability" in lesson:
        regions = find_regions(lesson["probability"].astype(np.float32), view, 0.5, 0.5)
        masks = (from_polygons([region.polygon], truth.shape) for region in regions)
        mask = max(masks, key=lambda found: (found & truth).sum(), default=np.zeros_like(truth))
        if not (mask & truth).any():
            return None
    seen = PolypView.of(view_rgb, view, mask, lesson["inverse_depth"])
    # A measured size is the whole polyp's, and a cut view shows less. A class judged by eye is of what was seen.
    if seen.flaw or (seen.is_cut and label.low_mm == label.high_mm):
        return None
    measured_mm = _measure(example, view, mask, truth, lens) if lens else {}
    return SizeExample(seen, label, f"{example.video or example.name}/{label.low_mm}", measured_mm)


def _simulated_lenses(table: Path) -> dict[str, Lens]:
    rows = read_table(table, "image", "focal", "distortion")
    return {row["image"]: Lens.fisheye(float(row["focal"]), (float(row["distortion"]),)) for row in rows}


def _measure(example: Example, view: View, mask: np.ndarray, truth: np.ndarray, lens: Lens) -> dict[ScaleSource, float]:
    """Sizes from the exact depth, the exact distance, and a short rod held against the polyp's edge."""
    depth_mm = view.crop(read_depth_mm(depth_path(example.image), DEPTH_UNIT_MM))
    centroid = np.argwhere(truth).mean(0)[::-1].round().astype(int)
    distance_mm = float(geometry.range_mm(centroid[None], depth_mm, lens)[0])
    rod_range_mm = float(geometry.range_mm(geometry.outline(truth)[:1], depth_mm, lens)[0])
    ends_xy = centroid + np.array([[-5, 0], [5, 0]])
    rod_mm = rod_range_mm * float(np.linalg.norm(np.diff(lens.rays(ends_xy, view.width, view.height), axis=0)))
    sizes: dict[ScaleSource, float | None] = {
        "depth": geometry.from_depth(mask, lens, depth_mm),
        "distance": geometry.from_distance(mask, lens, distance_mm),
        "reference": geometry.from_reference(mask, lens, ends_xy, rod_mm),
    }
    return {source: size_mm for source, size_mm in sizes.items() if size_mm}
