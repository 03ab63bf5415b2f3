"""The size task: MPSE's objective, its scores on tuning data, and its intervals."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.datasets.degradations import Rng
from polypmeter.datasets.size_labels import SizeLabel
from polypmeter.errors import UsageError
from polypmeter.evaluation.sizes.observing import Observed, Observer
from polypmeter.networks.mpse import BIN_EDGES_MM, Mpse, MpseOutput
from polypmeter.progress import console
from polypmeter.runtime.records import SizeRecord
from polypmeter.sizing.aggregation import aggregate
from polypmeter.sizing.inputs import MpseInputs
from polypmeter.sizing.views import PolypView
from polypmeter.training.recipe import SizeLoss, SizeRecipe
from polypmeter.training.size_data import CachedSegmenter, augmented, mix_weights, shows_its_label
from polypmeter.training.size_intervals import fit_corrections, require_enough
from polypmeter.training.weights import Network, initialise


class SizeObjective(nn.Module):
    """Section 3.5: regression, with the bin classifier beside it. s2D and s3D learn the size too, so that their
    difference is a disagreement between two sizes."""

    def __init__(self, network: Mpse, weights: SizeLoss) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        rgb, depth = self.network.features(batch["rgb"], batch["depth"])
        with torch.autocast(rgb.device.type, enabled=False):  # Only the encoders may run in bfloat16.
            output = self.network.from_features(rgb.float(), depth.float(), batch["descriptors"], batch["points"])
            return self._losses(output, batch)

    def _losses(self, output: MpseOutput, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        low, high = batch["range_mm"].log().unbind(1)
        middle = (low + high) / 2

        def error(log_mm: Tensor) -> Tensor:
            """Anywhere inside a class is nearly right; a light pull keeps answers off its edges."""
            nearest = log_mm.detach().clamp(low, high)
            outside, off = (functional.smooth_l1_loss(log_mm, x, beta=0.1, reduction="none") for x in (nearest, middle))
            return (batch["weight"] * (0.7 * outside + 0.3 * off)).mean()

        bins = torch.bucketize(middle.exp(), middle.new_tensor(BIN_EDGES_MM), right=True)
        size, proxies = error(output.log_mm), error(output.s2d) + error(output.s3d)
        classes = (batch["weight"] * functional.cross_entropy(output.bins, bins, reduction="none")).mean()
        total = size + self.weights.proxies * proxies + self.weights.bins * classes
        return {"size": size, "proxies": proxies, "bins": classes, "total": total}


class SizeTask:
    samples_per_example = 1

    def __init__(self, recipe: SizeRecipe, data: Path, cache_folder: Path) -> None:
        self._recipe = recipe
        network = Mpse(recipe.network)
        initialise(network, recipe.start_from, recipe.pretrained)
        self.network: Network = network
        self.objective: nn.Module = SizeObjective(network, recipe.loss)
        segmenter = CachedSegmenter(recipe.segmenter, cache_folder)
        train, calibrate, self._tuners = (
            [Observer(source, data, segmenter, scales=sources is recipe.calibrate) for source in sources]
            for sources in (recipe.train, recipe.calibrate, recipe.tune)
        )
        _require_apart(train, [*calibrate, *self._tuners])
        self._calibration = [seen for observer in calibrate for seen in observer]
        require_enough(self._calibration)

        self._examples: list[tuple[PolypView, SizeLabel, float]] = []
        self.counts = []
        for source, observer in zip(recipe.train, train, strict=True):
            pairs = [(view, seen.polyp.label) for seen in observer for view in seen.views]
            if not (pairs := [pair for pair in pairs if shows_its_label(*pair)]):
                raise UsageError(f"{source.folder}: none of its polyps was seen whole and sharp")
            weights = mix_weights([label for _, label in pairs], recipe.training_mix)
            self._examples += [(*pair, float(weight)) for pair, weight in zip(pairs, weights, strict=True)]
            self.counts.append(len(pairs))

    def load(self) -> None:
        """Nothing is left to read: which examples are usable is known only once they are loaded."""

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        views, labels, weights = zip(*(self._examples[index] for index in indices), strict=True)
        return self._inputs([augmented(view, rng) for view in views]) | {
            "range_mm": torch.tensor([(label.low_mm, label.high_mm) for label in labels]),
            "weight": torch.tensor(weights),
        }

    def tune(self, network: Network) -> dict[str, float]:
        """By polyp, before any correction."""
        scores, learned_mm = {}, self._learned_mm(network)
        for source, observed in zip(self._recipe.tune, self._tuning, strict=True):
            rows = []
            for seen in observed:
                if views := [view for view in seen.chosen if shows_its_label(view, seen.polyp.label)]:
                    sizes_mm, qualities = list(map(learned_mm, views)), [view.quality for view in views]
                    rows.append((aggregate(sizes_mm, qualities, self._recipe.aggregation), seen.polyp.label.middle_mm))
            if len({true_mm for _, true_mm in rows}) > 1:
                estimates_mm, truths_mm = np.transpose(rows)
                scores[f"{source.folder}/spearman"] = float(np.nan_to_num(spearmanr(estimates_mm, truths_mm).statistic))
                scores[f"{source.folder}/median_relative_error"] = float(np.median(abs(estimates_mm / truths_mm - 1)))
        return scores

    def record(self, network: Network, **common: object) -> SizeRecord:
        tracks, stills = fit_corrections(self._calibration, self._learned_mm(network), self._recipe)
        for source, fitted in tracks.items():
            factors = f"{fitted.low_factor:.2f} to {fitted.high_factor:.2f}"
            console.print(f"{source}: the interval is {factors} of the size, from {fitted.polyps} polyps")
        fields = {"aggregation": self._recipe.aggregation, "tracks": tracks, "stills": stills}
        return SizeRecord.model_validate(common | fields | {"held_out": self.tune(network)})

    @cached_property
    def _tuning(self) -> list[list[Observed]]:
        return [list(observer) for observer in self._tuners]

    def _inputs(self, views: Sequence[PolypView]) -> dict[str, Tensor]:
        columns = zip(*(view.inputs(self._recipe.input_px) for view in views), strict=True)
        return {name: torch.from_numpy(np.stack(x)) for name, x in zip(MpseInputs._fields, columns, strict=True)}

    def _learned_mm(self, network: Network) -> Callable[[PolypView], float]:
        device = next(network.parameters()).device
        return cache(lambda view: network(*(x.to(device) for x in self._inputs([view]).values())).log_mm.exp().item())


def _require_apart(training: Sequence[Observer], held_out: Sequence[Observer]) -> None:
    trained = {(observer.root.resolve(), polyp.name) for observer in training for polyp in observer.polyps}
    for observer in held_out:
        if both := [polyp.name for polyp in observer.polyps if (observer.root.resolve(), polyp.name) in trained]:
            raise UsageError(f"{observer.root}: polyp {both[0]} both trains and is held out; give each side its folds")
