"""Interleaved Shuffle Fusion."""

import torch
from torch import Tensor, nn


class InterleavedShuffleFusion(nn.Module):
    """Equations 7 to 9: shuffle, depthwise convolution, a scale per group, residual. (B, C, H, W) in and out."""

    def __init__(self, channels: int, groups: int = 4) -> None:
        super().__init__()
        self.groups = groups
        self.group_scale = nn.Parameter(torch.ones(groups))
        self.dw = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.bn = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        # With channels last throughout, maps and gradients keep the layout that the CPU's convolutions are fast in.
        x = x.permute(0, 2, 3, 1)
        shuffled = x.unflatten(3, (self.groups, -1)).transpose(3, 4).flatten(3).permute(0, 3, 1, 2)
        refined = self.bn(self.dw(shuffled)).relu_().permute(0, 2, 3, 1)
        scale = self.group_scale[:, None].expand(-1, x.shape[3] // self.groups).flatten()
        # Under bfloat16, a float32 scale would widen the whole map.
        return torch.addcmul(x, refined, scale.to(x.dtype)).permute(0, 3, 1, 2)
