"""The size task: MPSE's objective, its scores on tuning data, and its intervals."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.datasets.degradations import Rng
from polypmeter.networks.mpse import BIN_EDGES_MM, Mpse
from polypmeter.progress import console
from polypmeter.results import ScaleSource
from polypmeter.runtime.records import SizeRecord
from polypmeter.sizing.inputs import MpseInputs
from polypmeter.sizing.views import PolypView
from polypmeter.training.intervals import Estimate, by_polyp, coverage, fit_interval
from polypmeter.training.recipe import SizeLoss, SizeRecipe, Source
from polypmeter.training.size_data import SizeExample, augmented, load_size_examples
from polypmeter.training.teachers import Teacher
from polypmeter.training.weights import Network, initialise


class SizeObjective(nn.Module):
    """Section 3.5: regression, with the bin classifier beside it. s2D and s3D learn the size too, so that their
    difference is a disagreement between two sizes."""

    def __init__(self, network: Mpse, weights: SizeLoss) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        output = self.network(*(batch[name] for name in MpseInputs._fields))
        low, high = batch["range_mm"].log().unbind(1)
        middle = (low + high) / 2

        def error(log_mm: Tensor) -> Tensor:
            """Anywhere inside a class is nearly right; a light pull keeps answers off its edges."""
            outside = functional.smooth_l1_loss(log_mm, log_mm.detach().clamp(low, high), beta=0.1)
            return 0.7 * outside + 0.3 * functional.smooth_l1_loss(log_mm, middle, beta=0.1)

        bins = torch.bucketize(middle.exp(), middle.new_tensor(BIN_EDGES_MM), right=True)
        size, proxies = error(output.log_mm), error(output.s2d) + error(output.s3d)
        classes = functional.cross_entropy(output.bins, bins)
        total = size + self.weights.proxies * proxies + self.weights.bins * classes
        return {"size": size, "proxies": proxies, "bins": classes, "total": total}


class SizeTask:
    samples_per_example = 1

    def __init__(self, recipe: SizeRecipe, data: Path, teacher: Teacher) -> None:
        self._recipe, self._data, self._teacher = recipe, data, teacher
        network = Mpse(recipe.network)
        initialise(network, recipe.start_from, recipe.pretrained)
        self.network: Network = network
        self.objective: nn.Module = SizeObjective(network, recipe.loss)
        by_source = [load_size_examples(source, data, teacher, as_analysed=False) for source in recipe.train]
        self.counts = [len(examples) for examples in by_source]
        self._examples = [example for examples in by_source for example in examples]
        self._calibration = self._held_out(recipe.calibrate)

    def load(self) -> None:
        """Nothing is left to read: which examples are usable is known only once they are loaded."""

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        examples = [self._examples[index] for index in indices]
        batch = self._inputs([augmented(example.view, rng) for example in examples])
        return batch | {"range_mm": torch.tensor([(e.label.low_mm, e.label.high_mm) for e in examples])}

    def tune(self, network: Network) -> dict[str, float]:
        scores = {}
        for folder, examples in self._tuning:
            estimates = self._estimates(network, examples, "learned")
            sizes_mm, truth_mm = np.array([(e.size_mm, e.label.middle_mm) for e in estimates]).T
            scores[f"{folder}/spearman"] = float(spearmanr(sizes_mm, truth_mm).statistic) if np.ptp(truth_mm) else 0.0
            scores[f"{folder}/median_relative_error"] = float(np.median(np.abs(sizes_mm / truth_mm - 1)))
        return scores

    def record(self, network: Network, **common: object) -> SizeRecord:
        intervals, held_out = {}, self.tune(network)
        for source in get_args(ScaleSource):
            data_sets = [
                found for _, examples in self._calibration if (found := self._estimates(network, examples, source))
            ]
            if not data_sets:
                continue
            calibrated_on = self._recipe.calibrated_on if source == "learned" else "simulation"
            intervals[source] = interval = fit_interval(data_sets, source, calibrated_on)
            console.print(f"{source}: interval {interval.low_factor:.2f} to {interval.high_factor:.2f} of the estimate")
            for folder, examples in self._tuning:
                if estimates := self._estimates(network, examples, source):
                    held_out[f"{folder}/{source}/polyps"] = len(by_polyp(estimates, source))
                    held_out[f"{folder}/{source}/coverage"] = coverage(estimates, interval)
        return SizeRecord.model_validate(common | {"intervals": intervals, "held_out": held_out})

    @cached_property
    def _tuning(self) -> list[tuple[str, list[SizeExample]]]:
        with torch.inference_mode(False):
            return self._held_out(self._recipe.tune)

    def _held_out(self, sources: Sequence[Source]) -> list[tuple[str, list[SizeExample]]]:
        return [(s.folder, load_size_examples(s, self._data, self._teacher, as_analysed=True)) for s in sources]

    def _inputs(self, views: Sequence[PolypView]) -> dict[str, Tensor]:
        columns = zip(*(view.inputs(self._recipe.input_px) for view in views), strict=True)
        return {name: torch.from_numpy(np.stack(x)) for name, x in zip(MpseInputs._fields, columns, strict=True)}

    def _estimates(self, network: Network, examples: Sequence[SizeExample], source: ScaleSource) -> list[Estimate]:
        if source != "learned":
            return [Estimate(e.polyp, e.measured_mm[source], e.label) for e in examples if source in e.measured_mm]
        device = next(network.parameters()).device
        outputs = (network(*(x.to(device) for x in self._inputs([e.view]).values())) for e in examples)
        return [Estimate(e.polyp, out.log_mm.exp().item(), e.label) for e, out in zip(examples, outputs, strict=True)]
