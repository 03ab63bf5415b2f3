"""Trains the arms of MPSE's experiments, and asks each for the held-out polyps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from polypmeter.errors import UsageError
from polypmeter.progress import console
from polypmeter.research.datasets.size_sets import FOLDS
from polypmeter.research.evaluation.sizes.agreement import Estimate
from polypmeter.research.networks.mpse import Mpse, MpseOutput
from polypmeter.research.training.recipe import SizeRecipe
from polypmeter.research.training.size import SizeTask
from polypmeter.research.training.size_data import SizeData, shows_its_label
from polypmeter.research.training.size_intervals import fit_corrections
from polypmeter.research.training.train import TEACHER_CACHE, fit
from polypmeter.results import Size
from polypmeter.sizing.aggregation import aggregate
from polypmeter.tracking.keyframes import Keyframe

Changes = Mapping[str, object]
"""To a recipe; those under `network` are merged into its own."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A held-out polyp's size, and for each of its `keyframes` the network's own numbers."""

    estimate: Estimate
    keyframes: list[Keyframe]
    output: MpseOutput
    network: Mpse


class Sizers:
    """A recipe with folds is run once for each, so that every polyp is held out once."""

    def __init__(self, base: SizeRecipe, data: Path, out: Path, device: str) -> None:
        if not base.tune or base.start_from:
            raise UsageError("the recipe needs `tune` sources, on which the arms are scored, and no start_from")
        self.base, self._data, self._arms, self._device = base, data, out / "arms", device
        self._folds = range(1, FOLDS + 1) if any(source.folds for source in base.train) else [0]

    @property
    def about(self) -> dict[str, object]:
        base, schedule = self.base, self.base.schedule
        length = f"{schedule.epochs} epochs" if schedule.epochs else f"{schedule.steps} steps"
        return {
            "budget": f"{length}, batches of {schedule.batch} at {base.input_px} px, for each arm",
            "trained_on": ", ".join(source.folder for source in base.train),
            "scored_on": ", ".join(source.folder for source in base.tune) + ", five folds" * (len(self._folds) > 1),
            "calibrated_on": base.calibrated_on,
        }

    def answers(self, arms: Mapping[str, Changes]) -> dict[str, list[Answer]]:
        found: dict[str, list[Answer]] = {name: [] for name in arms}
        for fold in self._folds:
            base = self.base.for_fold(fold) if fold else self.base
            recipes = [_changed(base, name, changes) for name, changes in arms.items()]
            data = SizeData(base, self._data, self._arms / TEACHER_CACHE)
            for recipe in recipes:
                folder = self._arms / (recipe.name + f"-fold{fold}" * bool(fold))
                console.print(f"Arm {folder.name}")
                found[recipe.name] += self._run(recipe, data, folder)
        if not all(found.values()):
            raise UsageError("no polyp of the recipe's `tune` sources was seen whole and sharp")
        return found

    def _run(self, recipe: SizeRecipe, data: SizeData, folder: Path) -> Iterator[Answer]:
        quiet = recipe.model_copy(update={"tune": ()})
        task, network = fit(quiet, lambda _: SizeTask(recipe, data), folder, self._device)
        assert isinstance(task, SizeTask) and isinstance(network, Mpse)

        def ask(keyframes: Sequence[Keyframe]) -> MpseOutput:
            with torch.inference_mode():
                return network(*task.inputs([one.picture() for one in keyframes]).values())

        learned = fit_corrections(data.calibration, lambda one: ask([one]).log_mm.exp().item(), recipe)[0]["learned"]
        for seen in (seen for observed in data.tuning for seen in observed):
            if keyframes := [one for one in seen.chosen if shows_its_label(one, seen.polyp.label)]:
                output = ask(keyframes)
                sizes_mm, qualities = np.exp(output.log_mm.numpy()).tolist(), [one.grade.quality for one in keyframes]
                mm = learned.apply(aggregate(sizes_mm, qualities, recipe.aggregation))
                low, high = learned.factors(mm)
                size = Size(mm, mm * low, mm * high, "learned", learned.calibrated_on)
                yield Answer(Estimate(seen.polyp, size), keyframes, output, network)


def _changed(base: SizeRecipe, name: str, changes: Changes) -> SizeRecipe:
    fields = base.model_dump()
    try:
        network = fields["network"] | changes.get("network", {})
        return SizeRecipe.model_validate({**fields, **changes, "name": name, "network": network})
    except ValidationError as error:
        raise UsageError.of_fields(f"the arm {name}", error) from None
