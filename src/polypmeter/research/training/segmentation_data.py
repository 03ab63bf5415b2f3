"""Batches for a segmenter: examples cut to their view, given a teacher's targets, and augmented."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from polypmeter.detection.field_of_view import find_view
from polypmeter.detection.outputs import DEPTH_OFFSET_MM
from polypmeter.media.masks import resize
from polypmeter.media.stills import read_depth_mm
from polypmeter.progress import track
from polypmeter.research.datasets.degradations import Rng, degrade
from polypmeter.research.datasets.layouts import Example
from polypmeter.research.simulation.output import DEPTH_UNIT_MM, depth_path
from polypmeter.research.training import augment
from polypmeter.research.training.augment import DEPTH, DEPTH_KNOWN, MASK, ORIGINAL, TEACHER, X, Y
from polypmeter.research.training.recipe import SegmentationRecipe, Source
from polypmeter.research.training.teachers import Teacher, TeacherTargets, to_tensor

_BLACK = 4
_BORDERED_FILLS = 0.6  # A crop has lost the view's border, whose absence would else give a large lesion away.


@dataclass(frozen=True)
class Prepared:
    """An example's view as a square. `mask` and `lit` are uint8, 255 for wholly inside."""

    rgb: np.ndarray
    mask: np.ndarray
    lit: np.ndarray
    targets: TeacherTargets

    def maps(self) -> np.ndarray:
        side = len(self.rgb)
        maps = np.zeros((side, side, 7), np.float32)
        maps[..., MASK], maps[..., ORIGINAL] = self.mask / np.float32(255), 1
        maps[..., X] = (np.arange(side) + 0.5) * 2 / side - 1
        maps[..., Y] = maps[..., X].T
        for channel, name in ((DEPTH, "inverse_depth"), (TEACHER, "probability")):
            if name in self.targets:
                maps[..., channel] = resize(self.targets[name].astype(np.float32), side, side)
        if "inverse_depth" in self.targets:
            maps[..., DEPTH_KNOWN] = self.lit == 255
        return maps

    @property
    def is_hard(self) -> bool:
        """The teacher's Dice is under a half, or it outlines something where there is no polyp."""
        if "probability" not in self.targets:
            return False
        found, truth = self.maps()[..., TEACHER] > 0.5, self.mask > 127
        return bool(4 * (found & truth).sum() < found.sum() + truth.sum())


def prepare(example: Example, side_px: int, teacher: Teacher | None = None, exact_depth: bool = False) -> Prepared:
    rgb, mask = example.read()
    view = find_view(rgb)
    rgb = view.cut_out(rgb)
    # A black border or box has no depth, and a teacher's guess there would set the scale of the rest.
    lit = view.mask & (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) > _BLACK)
    targets = teacher.targets(rgb) if teacher else {}
    if exact_depth:
        depth_mm = view.crop(read_depth_mm(depth_path(example.image), DEPTH_UNIT_MM))
        targets["inverse_depth"] = (1 / (depth_mm + DEPTH_OFFSET_MM)).astype(np.float16)
        lit &= depth_mm > 0
    mask, inside = (resize(m.astype(np.uint8) * 255, side_px, side_px) for m in (view.crop(mask) & view.mask, lit))
    return Prepared(resize(rgb, side_px, side_px), mask, cv2.erode(inside, np.ones((5, 5), np.uint8)), targets)


class SegmentationData:
    """The training examples of a recipe, held in memory at a little over the input size.

    `counts` and the indices of `batch` count a hard example as many times as the recipe repeats it.
    """

    def __init__(self, recipe: SegmentationRecipe, data: Path, teacher: Teacher | None) -> None:
        self.recipe, self._teacher = recipe, teacher
        by_source = [source.examples(data) for source in recipe.train]
        self.counts = [len(examples) for examples in by_source]
        self._examples: list[tuple[Example, Source]] = [
            (example, source) for source, examples in zip(recipe.train, by_source, strict=True) for example in examples
        ]
        self._with_polyp = [
            i for i, (example, source) in enumerate(self._examples) if example.mask and not source.exact_depth
        ]
        self._prepared: dict[int, Prepared] = {}
        self._drawn = list(range(len(self._examples)))
        if recipe.hard_repeats > 1:
            hard = [self[index].is_hard for index in track(self._drawn, "Finding hard examples")]
            repeats = np.where(hard, recipe.hard_repeats, 1)
            self._drawn = np.repeat(self._drawn, repeats).tolist()
            self.counts = [int(part.sum()) for part in np.split(repeats, np.cumsum(self.counts)[:-1])]

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Prepared:
        if index not in self._prepared:
            example, source = self._examples[index]
            loss = self.recipe.loss
            taught = (source.taught and not source.exact_depth) or loss.teacher_outputs or loss.teacher_features
            plan = self.recipe.augment
            side_px = max(self.recipe.input_px, *plan.sizes_px, 0) * (12 if plan.fill else 9) // 7
            prepared = prepare(example, side_px, self._teacher if taught else None, source.exact_depth)
            if loss.teacher_live or not loss.teacher_features:
                prepared.targets.pop("features", None)
            self._prepared[index] = prepared
        return self._prepared[index]

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        """`rgb` (B, 3, H, W), `maps` (B, 7, H, W) and, if the recipe distils them, the teacher's `features`.
        A live teacher gets each example's `clean` view in their place."""
        plan = self.recipe.augment
        size_px = int(rng.choice(plan.sizes_px)) if plan.sizes_px else self.recipe.input_px
        indices, samples, views = [self._drawn[index] for index in indices], [], []
        for index in indices:
            clean = self._augmented(index, size_px, rng)
            views.append(clean[0])
            if plan.pairs:  # Section 4.2: every image in its clean and its degraded form.
                samples += [clean, degrade(*clean, rng)]
            else:
                samples.append(degrade(*clean, rng) if rng.random() < plan.degraded else clean)
        batch = {
            "rgb": to_tensor([rgb for rgb, _ in samples]),
            "maps": torch.from_numpy(np.stack([maps for _, maps in samples])).permute(0, 3, 1, 2).contiguous(),
        }
        if self.recipe.loss.teacher_live:
            batch["clean"] = to_tensor(views)
        elif self.recipe.loss.teacher_features:
            features = torch.from_numpy(np.stack([self[index].targets["features"] for index in indices])).float()
            batch["features"] = features.repeat_interleave(len(samples) // len(indices), 0)
        return batch

    def _augmented(self, index: int, size_px: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        plan, prepared = self.recipe.augment, self[index]
        # A chance of 0 draws no number, so that a checkpoint from before its key existed resumes exactly.
        close_up = plan.close_up > 0 and rng.random() < plan.close_up
        mucosa = plan.mucosa > 0 and rng.random() < plan.mucosa
        fill = plan.fill > 0 and rng.random() < plan.fill
        rgb, maps = prepared.rgb, prepared.maps()
        if plan.without_polyp > 0 and rng.random() < plan.without_polyp:
            rgb, maps = augment.without_polyp(rgb, maps)
        rgb, maps = augment.warp(rgb, maps, size_px, plan.turn, plan.zoom, rng, close_up, mucosa, fill)
        if plan.faded > 0 and rng.random() < plan.faded:
            rgb = augment.fade_polyp(rgb, maps[..., MASK], rng)
        known = maps[..., DEPTH][maps[..., DEPTH_KNOWN] > 0.99]
        if known.size:  # The target is min-max scaled over what this image shows.
            maps[..., DEPTH] = ((maps[..., DEPTH] - known.min()) / max(np.ptp(known), 1e-6)).clip(0, 1)
        if self._with_polyp and rng.random() < plan.paste:
            donor = self[int(rng.choice(self._with_polyp))]
            augment.paste_polyp(rgb, maps, donor.rgb, donor.maps(), rng)
        if rng.random() < plan.colour_exchange:
            rgb = augment.exchange_colour(rgb, self[int(rng.integers(len(self)))].rgb)
        if plan.narrow_band > 0 and rng.random() < plan.narrow_band:
            rgb = augment.narrow_band(rgb, rng)
        rgb = augment.jitter(rgb, plan.jitter, rng)
        if rng.random() < plan.mild_blur:
            rgb = augment.mild_blur(rgb, rng)
        if rng.random() < plan.screen:
            augment.add_screen(rgb, maps, rng)
        if fill and rng.random() < _BORDERED_FILLS:
            augment.add_screen(rgb, maps, rng, border_only=True)
        if plan.far > 0 and rng.random() < plan.far:
            rgb, maps = augment.from_afar(rgb, maps, rng)
        return rgb, maps
