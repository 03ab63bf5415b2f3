"""DepthPolyp's losses (section 3.6), and those that the bundled recipes add. Maps are (B, 1, H, W)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def dice_loss(probability: Tensor, mask: Tensor, epsilon: float = 1.0) -> Tensor:
    """Equation 15, one value an image."""
    overlap, total = (probability * mask).sum((1, 2, 3)), (probability + mask).sum((1, 2, 3))
    return 1 - (2 * overlap + epsilon) / (total + epsilon)


def boundary_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy that counts up to six times near an outline. Unlike Dice, it also teaches on empty masks."""
    coarse = functional.avg_pool2d(functional.avg_pool2d(mask, 4), 5, 1, 2, count_include_pad=False)
    weight = 1 + 5 * (functional.interpolate(coarse, mask.shape[2:], mode="bilinear") - mask).abs()
    return functional.binary_cross_entropy_with_logits(logits, mask, weight)


def detection_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Two yes-or-no questions an image, each counted once whatever its area: is the polyp's inside taken for polyp,
    and is the most suspect place away from it left alone? Dice has almost no gradient on a polyp that is wholly
    missed, and cross-entropy little on a small one."""
    logits, mask = functional.avg_pool2d(logits, 4), functional.avg_pool2d(mask, 4)
    area = mask.sum((1, 2, 3))
    missed = functional.softplus(-(logits * mask).sum((1, 2, 3)) / area.clamp(min=1)) * (area >= 1)
    near_polyp = functional.max_pool2d(mask, 9, 1, 4) > 0
    elsewhere = logits.masked_fill(near_polyp, -20).flatten(1)
    false_alarm = functional.softplus(elsewhere.topk(max(1, elsewhere.shape[1] // 200)).values.mean(1))
    return (missed + false_alarm / 2).mean()


def coverage_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Is the fainter half of the polyp taken for polyp? So a large lesion that is half outlined costs as much as a
    small one that is missed. Dice asks a third as much, and sizes are taken from the outline."""
    logits, inside = functional.avg_pool2d(logits, 4).flatten(1), functional.avg_pool2d(mask, 4).flatten(1) > 0.75
    faintest_first = logits.masked_fill(~inside, 1e4).sort(1).values
    count = (inside.sum(1, keepdim=True) + 1) // 2
    in_half = torch.arange(logits.shape[1], device=logits.device) < count
    mean = (faintest_first * in_half).sum(1, keepdim=True) / count.clamp(min=1)
    return (functional.softplus(-mean) * (count > 0)).mean()


def hold_loss(logits: Tensor, first_logits: Tensor, mask: Tensor) -> Tensor:
    """Away from the polyps, how far the logits have moved from the first model's, unless that was a false alarm.
    Cross-entropy lets them rise unnoticed from -6 to -3, and on other frames that same rise is from -2 to 1."""
    logits, first_logits, mask = (functional.avg_pool2d(maps, 4) for maps in (logits, first_logits, mask))
    is_held = (functional.max_pool2d(mask, 9, 1, 4) == 0) & (first_logits < 0)
    return weighted_mean(functional.smooth_l1_loss(logits, first_logits, reduction="none"), is_held.float())


def agreement_loss(features: Tensor) -> Tensor:
    """Cosine distance of each degraded image's features from those of its clean twin, which comes before it in the
    batch and is not changed. Without their mean, they hold what sets a place apart, not what all mucosa shares."""
    clean, degraded = features[::2].detach(), features[1::2]
    mean = clean.mean((0, 2, 3), keepdim=True)
    return (1 - torch.cosine_similarity(degraded - mean, clean - mean)).mean()


def depth_loss(depth: Tensor, target: Tensor, known: Tensor, beta: float = 1.0) -> Tensor:
    """Equation 16, over the pixels whose target is known."""
    return weighted_mean(functional.smooth_l1_loss(depth, target, reduction="none", beta=beta), known)


def slope_loss(depth: Tensor, target: Tensor, known: Tensor) -> Tensor:
    """How much the depth's error changes over 2 and over 8 pixels. It sharpens folds and smooths walls."""
    error, known = functional.avg_pool2d(depth - target, 2), functional.avg_pool2d(known, 2).floor()
    changes = [
        weighted_mean((error - error.roll(step, axis)).abs(), known * known.roll(step, axis))
        for step in (1, 4)
        for axis in (2, 3)
    ]
    return torch.stack(changes).sum() / 2


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


class UncertaintyWeighting(nn.Module):
    """Equation 17: the sum of loss / (2 sigma^2) + log sigma, with a learned sigma for each task."""

    def __init__(self, tasks: int = 2) -> None:
        super().__init__()
        self.log_sigma = nn.Parameter(torch.zeros(tasks))

    def forward(self, *losses: Tensor) -> Tensor:
        return (torch.stack(losses) / (2 * torch.exp(2 * self.log_sigma)) + self.log_sigma).sum()
