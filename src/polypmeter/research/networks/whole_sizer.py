"""MPSE with its preparation and its correction in one graph, so that a port has only pictures to supply.

It restates `sizing`'s inputs, descriptors and correction in operations of fixed shape, and tests hold them together.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from polypmeter.parameters import DEFAULTS
from polypmeter.research.networks.mpse import Mpse
from polypmeter.runtime.records import LARGE_MM, Correction
from polypmeter.sizing.descriptors import TYPICAL
from polypmeter.sizing.inputs import TOKENS, crop_side_px
from polypmeter.tracking.pictures import CANONICAL_HEIGHT_PX

CANVAS_SHAPE = CANONICAL_HEIGHT_PX, 2 * CANONICAL_HEIGHT_PX
WHOLE_INPUTS = ("view_rgb", "view_mask", "polyp_mask", "view_depth")
WHOLE_OUTPUTS = ("descriptors", "points", "log_mm", "size_mm")
_STRIPS = round(TOKENS**0.5)
_FAR = 1e9


class SizePreparation(nn.Module):
    """The view (1, 3, 256, 512), its mask, one polyp's mask and inverse depth (1, 1, 256, 512), each from 0 to 1 and
    filled up with 0 on the right, to MPSE's four inputs. The polyp needs at least 16 pixels."""

    sides: Tensor
    typical: Tensor

    def __init__(self, input_px: int, crop_context: float) -> None:
        super().__init__()
        self.input_px = input_px
        # A table, since float32 would round some sides the other way.
        sides = [crop_side_px(longer_px, crop_context) for longer_px in range(max(CANVAS_SHAPE) + 1)]
        self.register_buffer("sides", torch.tensor(sides, dtype=torch.float32))
        self.register_buffer("typical", torch.tensor(TYPICAL, dtype=torch.float32))

    def forward(self, rgb: Tensor, view: Tensor, polyp: Tensor, depth: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        mask = polyp[0, 0]
        (left, width), (top, height) = _extent(mask.amax(0)), _extent(mask.amax(1))
        side = self.sides.index_select(0, torch.maximum(width, height).long().view(1))[0]
        corner = torch.stack([left + ((width - side) / 2).floor(), top + ((height - side) / 2).floor()])
        across, down = (self._resampling(corner[i], side, mask.shape[1 - i]) for i in (0, 1))

        area = mask.sum()
        major, minor = _axes(mask)
        values = [
            area / CANONICAL_HEIGHT_PX**2,
            area / view.sum(),
            2 * (area / torch.pi).sqrt() / CANONICAL_HEIGHT_PX,
            width / height,
            (major / minor).sqrt(),
            area / (2 * torch.pi * (major + minor)),
            _boundary_sharpness(rgb, polyp),
        ]
        return (
            (255 * down @ rgb @ across.T).round() / 255,
            down @ depth @ across.T,
            (torch.stack(values).clamp(min=1e-5) / self.typical).log()[None],
            ((_points(mask) - corner + 0.5) * 2 / side - 1)[None],
        )

    def _resampling(self, start: Tensor, side: Tensor, length: int) -> Tensor:
        """(input_px, length): cuts `side` pixels out, and shrinks them by area or enlarges them bilinearly."""
        scale, new, old = side / self.input_px, _counted(self.input_px)[:, None], _counted(length) - start
        overlap = torch.minimum((new + 1) * scale, old + 1) - torch.maximum(new * scale, old)
        centre = torch.minimum(((new + 0.5) * scale - 0.5).clamp(min=0), side - 1)
        return torch.where(scale > 1, overlap / scale, 1 - (centre - old).abs()).clamp(min=0)


class WholeSizer(nn.Module):
    """`WHOLE_INPUTS` to `WHOLE_OUTPUTS`. `size_mm` (1, 3) is one view's size, and the two ends of its interval."""

    def __init__(self, network: Mpse, input_px: int, crop_context: float, correction: Correction) -> None:
        super().__init__()
        self.prepare, self.network, self.correction = SizePreparation(input_px, crop_context), network, correction

    def forward(self, rgb: Tensor, view: Tensor, polyp: Tensor, depth: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        crop, crop_depth, descriptors, points = self.prepare(rgb, view, polyp, depth)
        log_mm, fitted = self.network(crop, crop_depth, descriptors, points).log_mm, self.correction
        width = 2 * (polyp.sum() / torch.pi).sqrt() / CANONICAL_HEIGHT_PX * float(fitted.is_simulated)
        return descriptors, points, log_mm, _corrected_mm(log_mm, width, fitted)


def _corrected_mm(log_mm: Tensor, width: Tensor, fitted: Correction) -> Tensor:
    on_line = (fitted.offset + fitted.slope * log_mm).exp()
    least = on_line * (on_line / LARGE_MM).clamp(min=1) ** (fitted.large_slope - 1)
    weight = ((width - DEFAULTS.filling_width) / (DEFAULTS.full_width - DEFAULTS.filling_width)).clamp(0, 1)
    size = least * (DEFAULTS.near_view_mm * width.sqrt() / least).clamp(min=1) ** weight
    high = size * fitted.high_factor * (size / LARGE_MM).clamp(min=1) ** fitted.large_widening
    return torch.stack([size, least * fitted.low_factor, torch.maximum(high, DEFAULTS.usual_view_mm * width)], 1)


def _counted(length: int) -> Tensor:
    return torch.arange(length, dtype=torch.float32)


def _extent(filled: Tensor) -> tuple[Tensor, Tensor]:
    """The first place that holds a 1, and how many places there are from it to the last."""
    places = _counted(len(filled))
    first = (places + _FAR * (1 - filled)).amin(0)
    return first, (places * filled).amax(0) + 1 - first


def _axes(mask: Tensor) -> tuple[Tensor, Tensor]:
    """The eigenvalues of the pixels' covariance, each with a pixel's own variance."""
    area, by_column, by_row = mask.sum(), mask.sum(0), mask.sum(1)
    x, y = (_counted(len(sums)) - (_counted(len(sums)) * sums).sum() / area for sums in (by_column, by_row))
    xx, yy, xy = (x * x * by_column).sum() / area, (y * y * by_row).sum() / area, (y[:, None] * mask * x).sum() / area
    middle, spread = (xx + yy) / 2 + 1 / 12, (((xx - yy) / 2) ** 2 + xy**2).sqrt()
    return middle + spread, middle - spread


def _boundary_sharpness(rgb: Tensor, polyp: Tensor) -> Tensor:
    grey = (255 * (rgb * torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)).sum(1, keepdim=True)).round()
    bell = (-((_counted(11) - 5) ** 2) / (2 * 1.2**2)).softmax(0)
    grey = functional.conv2d(grey, (bell[:, None] * bell).view(1, 1, 11, 11), padding=5)
    laplacian = functional.conv2d(grey, torch.tensor([[[[0.0, 1, 0], [1, -4, 1], [0, 1, 0]]]]), padding=1)
    unlit = functional.pad((rgb.amax(1, keepdim=True) == 0).float(), (5, 5, 5, 5), value=1.0)
    band = functional.max_pool2d(polyp, 7, 1, 3) * functional.max_pool2d(1 - polyp, 7, 1, 3)
    band = band * (1 - functional.max_pool2d(unlit, 11, 1))
    return (band * laplacian.abs()).sum() / (band * (grey + 10)).sum().clamp(min=1)


def _points(mask: Tensor) -> Tensor:
    """(TOKENS, 2). All sums are of whole numbers that float32 holds exactly."""
    height, width = mask.shape
    strips = _equal_parts(mask.flatten()[None]).view(_STRIPS, height, width)
    cells = _equal_parts(strips.transpose(1, 2).flatten(1)).view(TOKENS, width, height)
    x, y, count = _counted(width)[:, None], _counted(height), cells.sum((1, 2), keepdim=True)
    distance = sum((count * along - (cells * along).sum((1, 2), keepdim=True)).abs() for along in (x, y))
    nearest = (distance + _FAR * (1 - cells)).flatten(1).argmin(1).float()
    column = (nearest / height).floor()
    return torch.stack([column, nearest - column * height], 1)


def _equal_parts(members: Tensor) -> Tensor:
    """(N, L) of 0 and 1, to (N, parts, L): each row's ones, shared out in order as `numpy.array_split` would."""
    rank, count, part = members.cumsum(1)[:, None], members.sum(1).view(-1, 1, 1), _counted(_STRIPS + 1)[:, None]
    each = (count / _STRIPS).floor()
    ends = part * each + torch.minimum(part, count - _STRIPS * each)
    return members[:, None] * (rank > ends[:, :-1]).float() * (rank <= ends[:, 1:]).float()
