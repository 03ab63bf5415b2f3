"""Learning from a teacher's tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.research.training.augment import ORIGINAL, X, Y
from polypmeter.research.training.losses import weighted_mean


class Imitation(nn.ModuleList):
    """Cosine distance of an encoder's last two maps to the teacher's tokens."""

    def __init__(self, channels: Sequence[int], teacher_channels: int) -> None:
        super().__init__(nn.Conv2d(count, teacher_channels, 1) for count in channels[2:])

    def forward(self, features: Sequence[Tensor], tokens: Tensor, maps: Tensor | None) -> Tensor:
        """Tokens of the whole image come with the `maps` that say where each pixel came from."""
        size = features[2].shape[2:]
        student = sum(
            functional.interpolate(adapter(feature), size, mode="bilinear")
            for adapter, feature in zip(self, features[2:], strict=True)
        )
        assert isinstance(student, Tensor)
        # Without its mean, a token holds what sets it apart, not what all mucosa shares.
        teacher = tokens - tokens.mean((0, 2, 3), keepdim=True)
        if maps is None:
            return 1 - torch.cosine_similarity(student, functional.interpolate(teacher, size, mode="bilinear")).mean()
        where = functional.adaptive_avg_pool2d(maps[:, [X, Y, ORIGINAL]], (size[0], size[1]))
        target = functional.grid_sample(teacher, where[:, :2].permute(0, 2, 3, 1), "bilinear", "border", False)
        return weighted_mean(1 - torch.cosine_similarity(student, target), where[:, 2])
