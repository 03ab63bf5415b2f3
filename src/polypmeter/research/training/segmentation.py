"""The segmentation task: DepthPolyp's objective, and its scores on tuning data."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from polypmeter.errors import UsageError
from polypmeter.progress import track
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.evaluation.metrics import MISSED_DICE
from polypmeter.research.networks.depthpolyp import DepthPolyp
from polypmeter.research.training import losses
from polypmeter.research.training.augment import DEPTH, DEPTH_KNOWN, MASK, TEACHER
from polypmeter.research.training.imitation import Imitation
from polypmeter.research.training.recipe import SegmentationLoss, SegmentationRecipe
from polypmeter.research.training.segmentation_data import Prepared, SegmentationData, prepare
from polypmeter.research.training.teachers import Teacher, to_tensor
from polypmeter.research.training.weights import Network, initialise
from polypmeter.runtime.records import SegmenterRecord

_TRAINING_IMAGES_SCORED = 24


class SegmentationObjective(nn.Module):
    """Equation 17, plus a recipe's distillation terms."""

    def __init__(
        self, network: DepthPolyp, weights: SegmentationLoss, teacher: Teacher | None, teacher_channels: int
    ) -> None:
        super().__init__()
        self.network, self.weights, self._teacher = network, weights, teacher
        self.uncertainty = losses.UncertaintyWeighting(1 + bool(weights.depth)) if weights.uncertainty else None
        self.adapters = Imitation(network.encoder.channels, teacher_channels) if teacher_channels else None
        # In a tuple, so that it is no part of what is trained or saved.
        self._first = (copy.deepcopy(network).eval().requires_grad_(False),) if weights.hold else ()
        if weights.hold:  # Its noise would be taken for a change, and draw all logits towards 0.
            network.decoder.dropout.p = 0

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        if self._teacher and self.weights.teacher_live:
            tokens = self._teacher.tokens(batch["clean"])
            batch = batch | {"features": tokens.repeat_interleave(len(batch["rgb"]) // len(tokens), 0)}
        features = self.network.encoder(batch["rgb"])
        logits = self.network.logits(features).float()
        with torch.autocast(logits.device.type, enabled=False):  # The losses need more digits than bfloat16 has.
            return self._losses([feature.float() for feature in features], logits, batch)

    def _losses(self, features: Sequence[Tensor], logits: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        maps = batch["maps"].split(1, 1)
        mask_logits, depth_logits = logits.split(1, 1)
        mask = torch.lerp(maps[MASK], maps[TEACHER], self.weights.teacher_outputs)

        dice = losses.dice_loss(mask_logits.sigmoid(), mask)
        terms = {"mask": dice.mean()}
        if self.weights.boundary:  # Cross-entropy takes over the empty frames, where Dice has almost no gradient.
            has_polyp = maps[MASK].amax((1, 2, 3)) > 0.5
            terms["mask"] = (dice * has_polyp).mean() + self.weights.boundary * losses.boundary_loss(mask_logits, mask)
        if self.weights.detection:
            terms["detection"] = losses.detection_loss(mask_logits, maps[MASK])
            terms["mask"] = terms["mask"] + self.weights.detection * terms["detection"]
        if self.weights.coverage:
            terms["coverage"] = losses.coverage_loss(mask_logits, maps[MASK])
            terms["mask"] = terms["mask"] + self.weights.coverage * terms["coverage"]
        for first in self._first:
            first.to(logits.device)
            first_logits = first.logits(first.encoder(batch["rgb"]))[:, :1]
            terms["hold"] = losses.hold_loss(mask_logits, first_logits, maps[MASK])
            terms["mask"] = terms["mask"] + self.weights.hold * terms["hold"]
        depth = depth_logits.sigmoid(), maps[DEPTH], maps[DEPTH_KNOWN]
        terms["depth"] = losses.depth_loss(*depth, self.weights.depth_beta)
        if self.weights.depth_slopes:
            terms["depth"] = terms["depth"] + self.weights.depth_slopes * losses.slope_loss(*depth)
        tasks = [self.weights.mask * terms["mask"], self.weights.depth * terms["depth"]][: 1 + bool(self.weights.depth)]
        total = self.uncertainty(*tasks) if self.uncertainty else torch.stack(tasks).sum()
        if self.weights.agreement:
            terms["agreement"] = losses.agreement_loss(features[-1])
            total = total + self.weights.agreement * terms["agreement"]
        if self.adapters:
            live = self.weights.teacher_live
            terms["features"] = self.adapters(features, batch["features"], None if live else batch["maps"])
            total = total + self.weights.teacher_features * terms["features"]
        return terms | {"total": total}


class SegmentationTask:
    """A given `network` stands in for the recipe's. It needs no more of DepthPolyp than `encoder` and `logits`."""

    def __init__(
        self, recipe: SegmentationRecipe, data: Path, teacher: Teacher | None, network: DepthPolyp | None = None
    ) -> None:
        if teacher and not teacher.is_ours and (recipe.loss.teacher_outputs or recipe.loss.teacher_features):
            raise UsageError(f"{recipe.teacher} gives depth alone; outputs and features need a polypmeter weights file")
        if teacher and not teacher.is_ours and recipe.hard_repeats > 1:
            raise UsageError(f"{recipe.teacher} gives depth alone; hard_repeats needs a polypmeter weights file")
        self._recipe = recipe
        self._data = SegmentationData(recipe, data, teacher)
        self._tuning = [(source.folder, source, source.examples(data)) for source in recipe.tune]
        if recipe.start_from and not recipe.tune:  # They flatter the model, but they do show a run that ruins it.
            for source in recipe.train:
                examples = source.examples(data)
                sample = examples[:: math.ceil(len(examples) / _TRAINING_IMAGES_SCORED)]
                self._tuning.append((f"{source.folder} (trained on)", source, sample))
        self.counts = self._data.counts
        self.samples_per_example = 2 if recipe.augment.pairs else 1
        if network is None:
            network = DepthPolyp(recipe.network)
            initialise(network, recipe.start_from, recipe.pretrained, recipe.pretrained_share)
        with torch.random.fork_rng():  # Whether the teacher has to be built must not change the adapters' start.
            teacher_channels = teacher.token_channels if teacher and recipe.loss.teacher_features else 0
        self.network: Network = network
        self.objective: nn.Module = SegmentationObjective(network, recipe.loss, teacher, teacher_channels)

    def load(self) -> None:
        for index in track(range(len(self._data)), "Reading examples"):
            self._data[index]

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        return self._data.batch(indices, rng)

    @cached_property
    def _tuning_views(self) -> list[tuple[str, list[Prepared]]]:
        return [
            (name, [prepare(example, self._recipe.input_px, None, source.exact_depth) for example in examples])
            for name, source, examples in self._tuning
        ]

    def tune(self, network: Network) -> dict[str, float]:
        """Per source, at the input size: Dice and the share missed on frames with a polyp, the share of others left
        empty, and correlation with exact depth."""
        scores: dict[str, list[float]] = {}
        device = next(network.parameters()).device
        for folder, views in self._tuning_views:
            for view in views:
                probability, depth = (x[0, 0].cpu().numpy() for x in network(to_tensor([view.rgb]).to(device)))
                found, truth = probability > self._recipe.export.threshold, view.mask > 127
                if truth.any():
                    dice = 2 * (found & truth).sum() / (found.sum() + truth.sum())
                    scores.setdefault(f"{folder}/dice", []).append(dice)
                    scores.setdefault(f"{folder}/missed", []).append(dice < MISSED_DICE)
                else:
                    scores.setdefault(f"{folder}/empty", []).append(not found.any())
                if view.targets:
                    inside = view.lit == 255
                    agreement = np.corrcoef(depth[inside], view.maps()[..., DEPTH][inside])[0, 1]
                    scores.setdefault(f"{folder}/depth_correlation", []).append(agreement)
        return {name: float(np.mean(values)) for name, values in scores.items()}

    def record(self, network: Network, **common: object) -> SegmenterRecord:
        export = self._recipe.export
        return SegmenterRecord.model_validate(common | export.model_dump(include={"threshold", "min_confidence"}))
