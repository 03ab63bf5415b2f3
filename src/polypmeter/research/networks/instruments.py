"""The network that outlines sheaths and shafts: ResNet-18's first three stages, under a narrow feature pyramid."""

from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.research.networks.normalise import ImageNetNormalise
from polypmeter.research.networks.resnet import WIDTHS, ResNet18

_STAGES = 3


class InstrumentConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    decoder_width: int = Field(default=32, ge=4)


class InstrumentNetwork(nn.Module):
    """RGB (B, 3, H, W) in [0, 1] to the probability of sheath (B, 1, H, W)."""

    def __init__(self, config: InstrumentConfig | None = None) -> None:
        super().__init__()
        self.config = config or InstrumentConfig()
        width = self.config.decoder_width
        self.normalise, self.encoder = ImageNetNormalise(), ResNet18(3, _STAGES)
        self.narrowing = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in WIDTHS[:_STAGES])
        self.merging = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
            for _ in range(_STAGES)
        )
        self.head = nn.Conv2d(width, 4, 3, padding=1)  # Two by two pixels for each of its own.
        nn.init.constant_(self.head.bias, -3)  # type: ignore[arg-type]
        self.encoder.freeze_stages(1)  # Edges and colours need no teaching, and leaving them halves a step's cost.

    def forward(self, rgb: Tensor) -> Tensor:
        return self.logits(rgb).sigmoid()

    def logits(self, rgb: Tensor) -> Tensor:
        maps, merged = self.encoder.pyramid(self.normalise(rgb)), None
        for stage in reversed(range(_STAGES)):
            narrow = self.narrowing[stage](maps[stage])
            merged = self.merging[stage](narrow if merged is None else narrow + _doubled(merged))
        return _doubled(functional.pixel_shuffle(self.head(merged), 2))


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2, mode="bilinear")
