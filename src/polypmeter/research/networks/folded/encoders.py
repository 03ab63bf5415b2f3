"""The encoders' blocks, with fewer products and fewer changes of layout."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.research.networks.dinov2 import Dinov2Block, Dinov2Pyramid, Dinov2Trunk
from polypmeter.research.networks.folded.layers import convolution
from polypmeter.research.networks.mit import MitBlock, MixFeedForward, MixTransformer, ReducedAttention

# Up to this width a block has many tokens and short products, which int8 does not speed up.
_NARROW = 64


class _FewKeysAttention(nn.Module):
    """Thousands of queries meet 49 keys, so the query and output layers are applied to the keys and values."""

    def __init__(self, attention: ReducedAttention) -> None:
        super().__init__()
        self.heads, self.sr, self.norm, self.kv = attention.heads, attention.sr, attention.norm, attention.kv
        width = attention.q.in_features
        scale = (width / self.heads) ** -0.5
        self.query = nn.Parameter(scale * attention.q.weight.view(self.heads, -1, width))
        self.query_bias = nn.Parameter(scale * attention.q.bias.view(self.heads, -1, 1))
        self.output = nn.Parameter(attention.proj.weight.T.reshape(self.heads, -1, width))
        self.output_bias = nn.Parameter(attention.proj.bias / self.heads)  # Each head's weights sum to 1.

    def forward(self, x: Tensor) -> Tensor:
        context = self.norm(self.sr(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)).flatten(0, 2)
        key, value = self.kv(context).unflatten(1, (2, self.heads, -1)).permute(1, 2, 0, 3)
        scores = torch.addmm((key @ self.query_bias).flatten(), x.flatten(0, 2), (key @ self.query).flatten(0, 1).T)
        weights = scores.unflatten(1, (self.heads, -1)).softmax(2).flatten(1)
        return (weights @ (value @ self.output + self.output_bias).flatten(0, 1)).view(x.shape)


class _ConvolvedFeedForward(nn.Module):
    """All three layers as convolutions, so that only the narrow ends change their layout."""

    def __init__(self, mlp: MixFeedForward) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(mlp.fc1.weight, mlp.fc1.bias),
            mlp.dwconv["dwconv"],
            nn.GELU(),
            convolution(mlp.fc2.weight, mlp.fc2.bias),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class _ScaledBlock(nn.Module):
    """DINOv2's block with its layer scales and the attention's scale inside the weights."""

    def __init__(self, block: Dinov2Block) -> None:
        super().__init__()
        width = block.proj.in_features
        queries = torch.cat([torch.full([width], (width / block.heads) ** -0.5), torch.ones(2 * width)])
        for layer, scale in ((block.qkv, queries), (block.proj, block.scale1), (block.fc2, block.scale2)):
            layer.weight.mul_(scale[:, None])
            layer.bias.mul_(scale)
        self.block = block

    def forward(self, x: Tensor) -> Tensor:
        block = self.block
        query, key, value = block.qkv(block.norm1(x)).view(x.shape[1], 3 * block.heads, -1).transpose(0, 1).chunk(3)
        x = x + block.proj(((query @ key.transpose(1, 2)).softmax(2) @ value).transpose(0, 1).reshape(x.shape))
        return x + block.fc2(functional.gelu(block.fc1(block.norm2(x))))


class _GatheredConvolution(nn.Module):
    """A strided convolution of a square map, as one product of its patches."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.kernel, self.stride, self.padding = layer.kernel_size[0], layer.stride[0], int(layer.padding[0])
        self.product = nn.Linear(layer.weight[0].numel(), layer.out_channels)
        self.product.load_state_dict({"weight": layer.weight.permute(0, 2, 3, 1).flatten(1), "bias": layer.bias})

    def forward(self, x: Tensor) -> Tensor:
        side, pixels = x.shape[2], x.permute(0, 2, 3, 1).flatten(0, 2)
        if self.padding:
            pixels = torch.cat([pixels, pixels.new_zeros(1, x.shape[1])])
        numbers = np.pad(np.arange(side**2).reshape(side, side), self.padding, constant_values=side**2)
        patches = sliding_window_view(numbers, (self.kernel, self.kernel))[:: self.stride, :: self.stride]
        gathered = pixels.index_select(0, torch.tensor(patches.flatten())).view(1, *patches.shape[:2], -1)
        return self.product(gathered).permute(0, 3, 1, 2)


def gather_patches(encoder: nn.Module) -> None:
    """In place, for int8, which speeds up products and not convolutions. The picture itself has too few channels."""
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, nn.Conv2d) and layer.stride[0] > 1 and layer.in_channels > 3:
            encoder.set_submodule(name, _GatheredConvolution(layer))


def fold_encoder(encoder: MixTransformer | Dinov2Pyramid | Dinov2Trunk) -> None:
    """In place."""
    for name, block in list(encoder.named_modules()):
        if isinstance(block, Dinov2Block):
            encoder.set_submodule(name, _ScaledBlock(block))
        elif isinstance(block, MitBlock) and block.attn.q.in_features <= _NARROW:
            block.add_module("attn", _FewKeysAttention(block.attn))
            block.add_module("mlp", _ConvolvedFeedForward(block.mlp))
