"""The size task: MPSE's objective, its scores on tuning data, and its intervals."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.progress import console
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.networks.mpse import BIN_EDGES_MM, Mpse, MpseOutput
from polypmeter.research.training.recipe import SizeLoss, SizeRecipe
from polypmeter.research.training.size_augment import augmented
from polypmeter.research.training.size_data import SizeData, shows_its_label
from polypmeter.research.training.size_intervals import fit_corrections
from polypmeter.research.training.weights import Network, initialise
from polypmeter.runtime.records import SizeRecord
from polypmeter.sizing.aggregation import aggregate
from polypmeter.sizing.inputs import MpseInputs, mpse_inputs
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.pictures import PolypPicture


class SizeObjective(nn.Module):
    """Section 3.5: regression, with the bin classifier beside it. s2D and s3D learn the size too, so that their
    difference is a disagreement between two sizes. Pictures beyond the labelled ones come in pairs of one polyp, whose
    sizes should agree."""

    def __init__(self, network: Mpse, weights: SizeLoss) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = {name: maps.float() for name, maps in self.network.features(batch["rgb"], batch["depth"]).items()}
        with torch.autocast(batch["rgb"].device.type, enabled=False):  # Only the encoders may run in bfloat16.
            output = self.network.from_features(features, batch["depth"], batch["descriptors"], batch["points"])
            return self._losses(output, batch)

    def _losses(self, output: MpseOutput, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        low, high = batch["range_mm"].log().unbind(1)
        middle, pairs = (low + high) / 2, output.log_mm[len(low) :].view(-1, 2)
        output = MpseOutput(*(values[: len(low)] for values in output))

        def error(log_mm: Tensor) -> Tensor:
            """Anywhere inside a class is nearly right; a light pull keeps answers off its edges."""
            nearest = log_mm.detach().clamp(low, high)
            outside, off = (functional.smooth_l1_loss(log_mm, x, beta=0.1, reduction="none") for x in (nearest, middle))
            return (batch["weight"] * (0.7 * outside + 0.3 * off)).mean()

        bins = torch.bucketize(middle.exp(), middle.new_tensor(BIN_EDGES_MM), right=True)
        size, proxies = error(output.log_mm), error(output.s2d) + error(output.s3d)
        classes = (batch["weight"] * functional.cross_entropy(output.bins, bins, reduction="none")).mean()
        total = size + self.weights.proxies * proxies + self.weights.bins * classes
        terms = {"size": size, "proxies": proxies, "bins": classes}
        if len(pairs):
            terms["consistency"] = functional.smooth_l1_loss(pairs[:, 0], pairs[:, 1], beta=0.1)
            total = total + self.weights.consistency * terms["consistency"]
        return terms | {"total": total}


class SizeTask:
    samples_per_example = 1

    def __init__(self, recipe: SizeRecipe, data: SizeData) -> None:
        self._recipe = recipe
        network = Mpse(recipe.network)
        initialise(network, recipe.start_from, recipe.pretrained)
        network.freeze_stages(recipe.schedule.frozen_blocks)
        self.network: Network = network
        self.objective: nn.Module = SizeObjective(network, recipe.loss)
        self._data, self.counts = data, data.counts

    def load(self) -> None:
        """Nothing is left to read."""

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        keyframes, labels, weights = zip(*(self._data.examples[index] for index in indices), strict=True)
        shown = [*keyframes, *self._pairs(rng)]
        return self.inputs([augmented(keyframe, self._recipe.augment, rng) for keyframe in shown]) | {
            "range_mm": torch.tensor([(label.low_mm, label.high_mm) for label in labels]),
            "weight": torch.tensor(weights),
        }

    def _pairs(self, rng: Rng) -> Iterator[Keyframe]:
        """Two frames of a video, or one still twice."""
        sources = self._data.unlabelled
        weights = np.array(
            [one.weight or len(polyps) for one, polyps in zip(self._recipe.unlabelled, sources, strict=True)]
        )
        for _ in range(self._recipe.unlabelled_pairs * bool(sources)):
            polyps = sources[rng.choice(len(sources), p=weights / weights.sum())]
            keyframes = polyps[rng.integers(len(polyps))]
            yield from (keyframes[index] for index in rng.integers(len(keyframes), size=2))

    def tune(self, network: Network) -> dict[str, float]:
        """By polyp, before any correction."""
        scores, learned_mm = {}, self._learned_mm(network)
        for source, observed in zip(self._recipe.tune, self._data.tuning, strict=True):
            rows = []
            for seen in observed:
                if keyframes := [one for one in seen.chosen if shows_its_label(one, seen.polyp.label)]:
                    sizes_mm, qualities = list(map(learned_mm, keyframes)), [one.grade.quality for one in keyframes]
                    rows.append((aggregate(sizes_mm, qualities, self._recipe.aggregation), seen.polyp.label.middle_mm))
            if len({true_mm for _, true_mm in rows}) > 1:
                estimates_mm, truths_mm = np.transpose(rows)
                scores[f"{source.folder}/spearman"] = float(np.nan_to_num(spearmanr(estimates_mm, truths_mm).statistic))
                scores[f"{source.folder}/median_relative_error"] = float(np.median(abs(estimates_mm / truths_mm - 1)))
        return scores

    def record(self, network: Network, **common: object) -> SizeRecord:
        tracks, stills = fit_corrections(self._data.calibration, self._learned_mm(network), self._recipe)
        for source, fitted in tracks.items():
            factors = f"{fitted.low_factor:.2f} to {fitted.high_factor:.2f}"
            console.print(f"{source}: the interval is {factors} of the size, from {fitted.polyps} polyps")
        fields = self._recipe.model_dump(include={"aggregation", "crop_context"}) | {"tracks": tracks, "stills": stills}
        fields |= {"held_out": self.tune(network), "segmenter_id": self._data.segmenter_id}
        return SizeRecord.model_validate(common | fields)

    def inputs(self, pictures: Sequence[PolypPicture]) -> dict[str, Tensor]:
        columns = zip(
            *(mpse_inputs(one, self._recipe.input_px, self._recipe.crop_context) for one in pictures), strict=True
        )
        return {name: torch.from_numpy(np.stack(x)) for name, x in zip(MpseInputs._fields, columns, strict=True)}

    def _learned_mm(self, network: Network) -> Callable[[Keyframe], float]:
        device = next(network.parameters()).device
        return cache(
            lambda one: network(*(x.to(device) for x in self.inputs([one.picture()]).values())).log_mm.exp().item()
        )
