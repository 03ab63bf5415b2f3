"""ResNet-18 without its classifier. Attribute names are those of the usual ImageNet checkpoints."""

from torch import Tensor, nn

WIDTHS = (64, 128, 256, 512)


class _BasicBlock(nn.Module):
    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__()
        stride = channels // in_channels
        self.conv1 = nn.Conv2d(in_channels, channels, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(in_channels, channels, 1, stride, bias=False), nn.BatchNorm2d(channels)])

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class ResNet18(nn.Module):
    """(B, in_channels, H, W) to the map after `stages` stages: 256 channels at stride 16 for three."""

    def __init__(self, in_channels: int, stages: int) -> None:
        super().__init__()
        self.stages, self.channels = stages, WIDTHS[stages - 1]
        self.conv1 = nn.Conv2d(in_channels, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        for i, width in enumerate(WIDTHS[:stages]):
            blocks = _BasicBlock(WIDTHS[max(i - 1, 0)], width), _BasicBlock(width, width)
            self.add_module(f"layer{i + 1}", nn.Sequential(*blocks))

    def forward(self, x: Tensor) -> Tensor:
        return self.pyramid(x)[-1]

    def pyramid(self, x: Tensor) -> list[Tensor]:
        """The map after each stage."""
        maps = [nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)]
        for stage in range(1, self.stages + 1):
            maps.append(self.get_submodule(f"layer{stage}")(maps[-1]))
        return maps[1:]

    def freeze_stages(self, count: int) -> None:
        """With the layers before them."""
        learning = tuple(f"layer{stage}" for stage in range(count + 1, self.stages + 1))
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not count or name.startswith(learning))

    def load_pretrained(self, tensors: dict[str, Tensor]) -> None:
        """Load an ImageNet checkpoint. For one input channel, the first layer's colours are summed."""
        state = {name: tensors[name] for name in self.state_dict()}
        if self.conv1.in_channels == 1:
            state["conv1.weight"] = state["conv1.weight"].sum(1, keepdim=True)
        self.load_state_dict(state)
