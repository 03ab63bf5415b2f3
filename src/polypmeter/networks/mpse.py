"""MPSE: a polyp's size from appearance, depth and geometry."""

import math
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from polypmeter.networks.fusion import GeometryGuidedFusion
from polypmeter.networks.normalise import ImageNetNormalise
from polypmeter.networks.resnet import ResNet18
from polypmeter.networks.scb import ScaleConsistency, two_layers
from polypmeter.sizing.descriptors import Descriptors

BIN_EDGES_MM = (5.0, 10.0)
_HEADS = 4
_TYPICAL_LOG_MM = math.log(8)


class MpseConfig(BaseModel):
    """The paper gives neither the token width nor the encoder stage."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    stages: int = Field(default=4, ge=1, le=4)
    token_width: int = Field(default=128, ge=8, multiple_of=_HEADS)


class MpseOutput(NamedTuple):
    """Sizes are natural logarithms of millimetres, (B,). `bins` holds (B, 3) logits, for training alone."""

    log_mm: Tensor
    s2d: Tensor
    s3d: Tensor
    bins: Tensor


class Mpse(nn.Module):
    """RGB (B, 3, H, W) and depth (B, 1, H, W) in [0, 1], descriptors (B, F), and N points on the polyp (B, N, 2),
    as x and y from -1 to 1 across the crop."""

    def __init__(self, config: MpseConfig | None = None) -> None:
        super().__init__()
        self.config = config = config or MpseConfig()
        width = config.token_width
        self.normalise = ImageNetNormalise()
        self.encoder = nn.ModuleDict({"rgb": ResNet18(3, config.stages), "depth": ResNet18(1, config.stages)})
        self.projection = nn.ModuleDict({name: nn.Linear(net.channels, width) for name, net in self._encoders()})
        self.geometry = two_layers(len(Descriptors._fields), width, width)  # Equation 1.
        self.fusion = GeometryGuidedFusion(width, _HEADS)
        self.scale_consistency = ScaleConsistency(width)
        self.regression = two_layers(width, width // 2, 1)
        self.classifier = nn.Linear(width, len(BIN_EDGES_MM) + 1)

    def forward(self, rgb: Tensor, depth: Tensor, descriptors: Tensor, points: Tensor) -> MpseOutput:
        return self.from_features(*self.features(rgb, depth), descriptors, points)

    def features(self, rgb: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        return self.encoder["rgb"](self.normalise(rgb)), self.encoder["depth"](4 * (depth - 0.5))

    def from_features(self, rgb: Tensor, depth: Tensor, descriptors: Tensor, points: Tensor) -> MpseOutput:
        rgb_tokens, depth_tokens = self._tokens("rgb", rgb, points), self._tokens("depth", depth, points)
        geometry = self.geometry(descriptors)
        fused = self.fusion(geometry[:, None], rgb_tokens, depth_tokens)
        consistent, s2d, s3d = self.scale_consistency(fused, geometry, depth_tokens)
        log_mm, s2d, s3d = (_TYPICAL_LOG_MM + size[:, 0] for size in (self.regression(consistent), s2d, s3d))
        return MpseOutput(log_mm, s2d, s3d, self.classifier(consistent))

    def load_pretrained(self, tensors: dict[str, Tensor]) -> None:
        for _, encoder in self._encoders():
            encoder.load_pretrained(tensors)

    def _encoders(self) -> list[tuple[str, ResNet18]]:
        return [(name, module) for name, module in self.encoder.items() if isinstance(module, ResNet18)]

    def _tokens(self, modality: str, features: Tensor, points: Tensor) -> Tensor:
        """Section 3.2: features are read on the polyp only."""
        sampled = nn.functional.grid_sample(features, points[:, None], padding_mode="border", align_corners=False)
        return self.projection[modality](sampled[:, :, 0].transpose(1, 2))
