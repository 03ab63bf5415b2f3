"""DepthPolyp: an encoder, the factorised decoder, and one head for mask and depth."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from polypmeter.research.networks.decoder import FactorisedDecoder
from polypmeter.research.networks.dinov2 import Dinov2Pyramid
from polypmeter.research.networks.mit import MixTransformer


class DepthPolypConfig(BaseModel):
    """The defaults give the paper's network. `blocks` and `token_width` apply to DINOv2 alone."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    encoder: Literal["mit-b0", "dinov2"] = "mit-b0"
    blocks: int = Field(default=8, ge=1)
    token_width: int = Field(default=384, ge=64, multiple_of=64)
    decoder_width: int = Field(default=64, ge=4, multiple_of=4)

    @property
    def multiple_px(self) -> int:
        """Of which an input's side must be a multiple."""
        return 28 if self.encoder == "dinov2" else 32


class DepthPolyp(nn.Module):
    """(B, 3, H, W) RGB in [0, 1] to polyp probability and relative inverse depth, each (B, 1, H, W) in [0, 1]."""

    def __init__(self, config: DepthPolypConfig | None = None) -> None:
        super().__init__()
        self.config = config = config or DepthPolypConfig()
        self.encoder: MixTransformer | Dinov2Pyramid = (
            MixTransformer() if config.encoder == "mit-b0" else Dinov2Pyramid(config.blocks, config.token_width)
        )
        self.decoder = FactorisedDecoder(self.encoder.channels, config.decoder_width)
        self.segmentation_head = nn.Sequential(
            nn.Conv2d(config.decoder_width, 2, 1), nn.UpsamplingBilinear2d(scale_factor=4)
        )

    def logits(self, features: Sequence[Tensor]) -> Tensor:
        """The encoder's maps to (B, 2, H, W): mask and depth before their sigmoids."""
        convolve, upsample = self.segmentation_head
        return upsample(convolve(self.decoder(features)).float().contiguous())

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.logits(self.encoder(rgb)).sigmoid()
        return outputs[:, :1], outputs[:, 1:]
