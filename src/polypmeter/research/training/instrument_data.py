"""Batches for the instrument model: model-labelled real sheaths, and real or simulated ones laid over other frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from polypmeter.detection.field_of_view import find_view
from polypmeter.errors import UsageError
from polypmeter.media.masks import resize
from polypmeter.progress import track
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.datasets.layouts import Example
from polypmeter.research.datasets.prompts import read_prompts
from polypmeter.research.training import augment
from polypmeter.research.training.labelling import Labeller
from polypmeter.research.training.locations import recipe_path
from polypmeter.research.training.overlays import with_instrument
from polypmeter.research.training.recipe import InstrumentRecipe, Source
from polypmeter.research.training.teachers import to_tensor


@dataclass(frozen=True)
class Square:
    """A view at the input size, with the share of each pixel that is polyp, and that is sheath."""

    rgb: np.ndarray
    polyp: np.ndarray
    sheath: np.ndarray


class InstrumentData:
    """The images of the recipe's sources show no sheath, but for those that its prompts list, which are left out."""

    def __init__(self, recipe: InstrumentRecipe, data: Path, cache: Path) -> None:
        self._recipe, self._data, self._labeller = recipe, data, Labeller(recipe.labeller, cache)
        self._prompts = read_prompts(recipe_path(recipe.prompts), data)
        groups = {prompt.group for prompt in self._prompts if prompt.points_xy is not None}
        if unknown := sorted({*recipe.train_groups, *recipe.tune_groups} - groups):
            raise UsageError(f"{recipe.prompts}: no prompt is of the group {unknown[0]}")
        by_source = [self._without_sheaths(source) for source in recipe.train]
        self.counts = [len(examples) for examples in by_source]
        self._examples = [example for examples in by_source for example in examples]

    @cached_property
    def plain(self) -> list[Square]:
        return [self._square(example) for example in track(self._examples, "Reading examples")]

    @cached_property
    def labelled(self) -> list[Square]:
        return self._labelled(self._recipe.train_groups)

    @cached_property
    def tuning(self) -> dict[str, list[Square]]:
        plain = {one.folder: list(map(self._square, self._without_sheaths(one))) for one in self._recipe.tune}
        return plain | {group: self._labelled([group]) for group in self._recipe.tune_groups}

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        images, sheaths = zip(*(self._varied(*self._drawn(self.plain[i], rng), rng) for i in indices), strict=True)
        return {"rgb": to_tensor(images), "sheath": torch.from_numpy(np.stack(sheaths))[:, None]}

    def _without_sheaths(self, source: Source) -> list[Example]:
        listed = {prompt.example.image for prompt in self._prompts}
        return [example for example in source.examples(self._data) if example.image not in listed]

    def _labelled(self, groups: Sequence[str]) -> list[Square]:
        chosen = [one for one in self._prompts if one.group in groups and one.points_xy is not None]
        return [self._square(one.example, one.points_xy) for one in track(chosen, "Labelling instruments")]

    def _square(self, example: Example, points_xy: np.ndarray | None = None) -> Square:
        rgb, polyp = example.read()
        sheath = np.zeros_like(polyp) if points_xy is None else self._labeller.mask(rgb, points_xy)
        view, side = find_view(rgb), self._recipe.input_px
        masks = (resize((view.crop(mask) & view.mask).astype(np.float32), side, side) for mask in (polyp, sheath))
        return Square(resize(view.cut_out(rgb), side, side), *masks)

    def _drawn(self, plain: Square, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        mix, real = self._recipe.mix, self.labelled[int(rng.integers(len(self.labelled)))]
        kind = np.searchsorted(np.cumsum([mix.labelled, mix.pasted, mix.simulated]), rng.random(), "right")
        if kind == 0:
            return real.rgb, real.sheath
        if kind == 1:
            sheath = cv2.GaussianBlur(real.sheath, (0, 0), 0.6) * (plain.rgb.max(2) > 0)
            pasted = real.rgb * np.float32(rng.uniform(0.7, 1.15))
            return (plain.rgb + sheath[..., None] * (pasted - plain.rgb)).clip(0, 255).astype(np.uint8), sheath
        return with_instrument(plain.rgb, plain.polyp > 0.5, rng) if kind == 2 else (plain.rgb, plain.sheath)

    def _varied(self, rgb: np.ndarray, sheath: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        """Channels lie low in the view, so most turns are slight."""
        side = len(rgb)
        if rng.random() < 0.6:
            degrees = rng.normal(0, 12) + 90 * rng.integers(4) * (rng.random() < 0.25)
            turn = cv2.getRotationMatrix2D((side / 2, side * rng.uniform(0.5, 0.8)), degrees, rng.uniform(0.85, 1.25))
            rgb, sheath = (cv2.warpAffine(pixels, turn, (side, side)) for pixels in (rgb, sheath))
        if rng.random() < 0.5:
            rgb, sheath = cv2.flip(rgb, 1), cv2.flip(sheath, 1)
        if rng.random() < 0.2:
            rgb = augment.exchange_colour(rgb, self.plain[int(rng.integers(len(self.plain)))].rgb)
        if rng.random() < 0.06:
            rgb = augment.narrow_band(rgb, rng)
        rgb = augment.jitter(rgb, 0.3, rng)
        if rng.random() < 0.12:
            maps = np.repeat(sheath[..., None], augment.ORIGINAL + 1, 2)
            augment.add_screen(rgb, maps, rng)
            sheath = maps[..., augment.MASK]
        return augment.mild_blur(rgb, rng) if rng.random() < 0.15 else rgb, sheath
