"""The instrument task: its objective, and its scores on tuning data."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from polypmeter.detection.instruments import SMALLEST_SHARE
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.evaluation.metrics import dice
from polypmeter.research.networks.instruments import InstrumentNetwork
from polypmeter.research.training import losses
from polypmeter.research.training.instrument_data import InstrumentData
from polypmeter.research.training.recipe import InstrumentRecipe
from polypmeter.research.training.teachers import to_tensor
from polypmeter.research.training.weights import Network, initialise
from polypmeter.runtime.records import InstrumentRecord


class InstrumentObjective(nn.Module):
    def __init__(self, network: InstrumentNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logits, sheath = self.network.logits(batch["rgb"]).float(), batch["sheath"]
        overlap = (losses.dice_loss(logits.sigmoid(), sheath) * (sheath.amax((1, 2, 3)) > 0.5)).mean()
        boundary, detection = losses.boundary_loss(logits, sheath), losses.detection_loss(logits, sheath)
        total = overlap + 5 * boundary + 0.1 * detection
        return {"dice": overlap, "boundary": boundary, "detection": detection, "total": total}


class InstrumentTask:
    samples_per_example = 1

    def __init__(self, recipe: InstrumentRecipe, data: InstrumentData) -> None:
        self._recipe, self._data, self.counts = recipe, data, data.counts
        network = InstrumentNetwork(recipe.network)
        initialise(network, recipe.start_from, recipe.pretrained)
        self.network: Network = network
        self.objective: nn.Module = InstrumentObjective(network)

    def load(self) -> None:
        _ = self._data.labelled, self._data.plain

    def batch(self, indices: Sequence[int], rng: Rng) -> dict[str, Tensor]:
        return self._data.batch(indices, rng)

    def tune(self, network: Network) -> dict[str, float]:
        """Dice against the model-labelled sheaths, and the share of other frames that are left without one."""
        scores, device = {}, next(network.parameters()).device
        for name, squares in self._data.tuning.items():
            answers = (network(to_tensor([one.rgb]).to(device))[0, 0].cpu().numpy() for one in squares)
            found = [probability > self._recipe.export.threshold for probability in answers]
            if name in self._recipe.tune_groups:
                scores[f"{name}/dice"] = np.mean(
                    [dice(x, one.sheath > 0.5) for x, one in zip(found, squares, strict=True)]
                )
            else:
                scores[f"{name}/empty"] = np.mean([mask.mean() < SMALLEST_SHARE for mask in found])
        return {name: float(score) for name, score in scores.items()}

    def record(self, network: Network, **common: object) -> InstrumentRecord:
        fields = self._recipe.export.model_dump(include={"threshold", "min_confidence"})
        return InstrumentRecord.model_validate(common | fields | {"held_out": self.tune(network)})
