"""Training-time changes to a polyp's picture. None of them changes its size in millimetres."""

from dataclasses import replace

import cv2
import numpy as np

from polypmeter.media.masks import resize
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.training import augment
from polypmeter.research.training.recipe import SizeAugment
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.pictures import PolypPicture


def augmented(keyframe: Keyframe, plan: SizeAugment, rng: Rng) -> PolypPicture:
    """Turns, flips, colour, softness, and an outline a little too wide or narrow; then what the recipe adds."""
    picture = keyframe.picture()
    # A chance of 0 draws no number, so that a checkpoint from before its key existed resumes exactly.
    if plan.magnified > 0 and rng.random() < plan.magnified:
        picture = _magnified(picture, keyframe.rgb(), float(np.exp(rng.uniform(0, np.log(plan.most_zoom)))), rng)
    flip = np.s_[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    rgb, mask, inverse_depth = (pixels[flip] for pixels in (picture.rgb, picture.mask, picture.inverse_depth))
    if rng.random() < 0.5:
        rgb, mask, inverse_depth = (pixels.swapaxes(0, 1) for pixels in (rgb, mask, inverse_depth))
    rgb = augment.jitter(np.ascontiguousarray(rgb), 0.25, rng)
    if rng.random() < 0.25:
        rgb = augment.mild_blur(rgb, rng)
    if plan.processed > 0 and rng.random() < plan.processed:
        rgb, inverse_depth = _processed(rgb, rng), inverse_depth ** np.float16(np.exp(rng.normal(0, 0.15)))
    wobble = cv2.resize(rng.normal(0.5, 0.12, (8, 8)).astype(np.float32), mask.shape[::-1]).clip(0.1, 0.9)
    rough = cv2.blur(mask.astype(np.float32, order="C"), (5, 5)) > wobble
    mask = rough if rough.sum() > mask.sum() / 2 else mask
    return replace(picture, rgb=rgb, mask=np.ascontiguousarray(mask), inverse_depth=np.ascontiguousarray(inverse_depth))


def _processed(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    """Another processor's exposure and sharpening."""
    sharpening, gain = rng.uniform(0, 1.2) * (rng.random() < 0.5), rng.uniform(0.45, 1.15)
    soft = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.8, 2))
    changed = cv2.addWeighted(rgb, gain * (1 + sharpening), soft, -gain * sharpening, 0)
    return changed * (rgb.max(2, keepdims=True) > 0)


def _magnified(picture: PolypPicture, sharper_rgb: np.ndarray, zoom: float, rng: Rng) -> PolypPicture:
    """As through a narrower lens, as far as the polyp stays whole. The view may keep its black corners."""
    height, width = picture.mask.shape
    x, y, box_width, box_height = cv2.boundingRect(picture.mask.view(np.uint8))
    shape, first, last = np.array([width, height]), np.array([x, y]), np.array([x + box_width, y + box_height])
    window = shape / max(1, min(zoom, *(0.95 * shape / (last - first))))
    corner = rng.uniform(np.maximum(last - window, 0), np.minimum(first, shape - window) + 1e-6)

    def cut(pixels: np.ndarray) -> np.ndarray:
        (left, top), (right, bottom) = np.rint(np.array([corner, corner + window]) * len(pixels) / height).astype(int)
        return resize(np.ascontiguousarray(pixels[top:bottom, left:right]), width, height)

    rgb, mask = cut(sharper_rgb), cut(picture.mask.view(np.uint8) * np.uint8(255)) > 127
    inverse_depth = cut(picture.inverse_depth.astype(np.float32))
    inverse_depth = ((inverse_depth - inverse_depth.min()) / max(np.ptp(inverse_depth), 0.2)).astype(np.float16)
    lit = picture.rgb.max(2) > 0
    if rng.random() < 0.5 and lit[mask].all():
        return PolypPicture(rgb * lit[..., None], mask, inverse_depth, picture.view_share)
    return PolypPicture(rgb, mask, inverse_depth, float(np.mean(rgb.max(2) > 0)))
