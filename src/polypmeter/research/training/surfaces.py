"""Skin, drapes and gloves as an endoscope sees them from close by, drawn from noise. It rests against them before
every procedure, and few photographs come so near. All randomness comes from the generator passed in."""

import cv2
import numpy as np

from polypmeter.research.datasets.degradations import Rng

_SIDE_PX = 256
_PALE_SKIN, _DARK_SKIN, _FLUSHED_SKIN = np.array([(240, 205, 185), (85, 52, 38), (225, 150, 145)])
_DRAPES = np.array([(70, 130, 190), (60, 140, 125), (150, 190, 215), (225, 225, 220)])
_GLOVES = np.array([(90, 130, 215), (130, 100, 190), (230, 220, 190), (235, 235, 235), (225, 150, 180)])


def surface(rng: Rng) -> np.ndarray:
    """(256, 256, 3) uint8."""
    colour, height, gloss = (_skin, _skin, _drape, _glove)[rng.integers(4)](rng)
    slope_y, slope_x = np.gradient(height)
    light_x, light_y = rng.normal(0, 0.4, 2)
    facing = (1 + light_x * slope_x + light_y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    facing = (facing / np.sqrt(1 + light_x**2 + light_y**2)).clip(0.15, 1)[..., None]
    return (colour * facing * rng.uniform(0.9, 1.25) + 255 * gloss * facing**40).clip(0, 255).astype(np.uint8)


def _skin(rng: Rng) -> tuple[np.ndarray, np.ndarray, float]:
    """Colour (H, W, 3), height (H, W) in pixels, and gloss."""
    tone = _PALE_SKIN + rng.random() ** 2 * (_DARK_SKIN - _PALE_SKIN)
    tone += rng.uniform(0, 0.8) * (_FLUSHED_SKIN * tone.mean() / _FLUSHED_SKIN.mean() - tone)
    grain = rng.uniform(0.02, 0.07) * _noise(int(rng.integers(40, 130)), rng)
    pigment = grain + rng.uniform(0, 0.06) * _noise(int(rng.integers(4, 20)), rng)
    for _ in range(rng.choice([0, 0, 1, 1, 8])):
        spot = np.zeros((_SIDE_PX, _SIDE_PX), np.float32)
        radius_px = round(np.exp(rng.uniform(1, 4.4)))
        cv2.circle(spot, rng.integers(40, _SIDE_PX - 40, 2).tolist(), radius_px, 1, -1)
        ragged = cv2.blur(spot, (radius_px,) * 2) * (1 + 0.35 * _noise(int(rng.integers(12, 60)), rng))
        pigment += rng.uniform(0.2, 1.2) * ragged.clip(0)
    absorbed = np.array([rng.uniform(0.2, 0.8), 1, rng.uniform(0.8, 1.3)])
    colour = tone * np.exp(-pigment[..., None] * absorbed)
    if rng.random() < 0.5:
        colour *= 1 + rng.uniform(-0.9, 0.25) * _hairs(rng)[..., None]
    creases = sum(np.abs(_stripes(rng.uniform(8, 45), rng)) ** 0.5 for _ in range(2))
    return colour, rng.uniform(0, 1.3) * creases + _folds(rng.uniform(0, 5), rng), rng.uniform(0, 0.08)


def _drape(rng: Rng) -> tuple[np.ndarray, np.ndarray, float]:
    period_px = rng.uniform(4, 30)
    weave = _stripes(period_px, rng) * _stripes(period_px, rng) + 0.5 * _noise(120, rng)
    colour = rng.choice(_DRAPES) * (1 + rng.uniform(0.02, 0.15) * weave[..., None])
    return colour, 0.5 * weave + _folds(rng.uniform(0, 25), rng), 0


def _glove(rng: Rng) -> tuple[np.ndarray, np.ndarray, float]:
    height = _folds(rng.uniform(5, 30), rng) + rng.uniform(0, 0.25) * _noise(100, rng)
    return np.full((_SIDE_PX, _SIDE_PX, 3), rng.choice(_GLOVES)), height, rng.uniform(0, 0.2)


def _noise(cells: int, rng: Rng) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells)), (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_CUBIC)


def _stripes(period_px: float, rng: Rng) -> np.ndarray:
    """From -1 to 1, in any direction, and not quite straight."""
    angle, (y, x) = rng.uniform(0, np.pi), np.mgrid[:_SIDE_PX, :_SIDE_PX]
    across_px = x * np.cos(angle) + y * np.sin(angle) + rng.uniform(1, 5) * _noise(int(rng.integers(4, 12)), rng)
    return np.sin(2 * np.pi * across_px / period_px)


def _folds(height_px: float, rng: Rng) -> np.ndarray:
    return height_px * cv2.GaussianBlur(np.abs(_stripes(rng.uniform(120, 500), rng)), (0, 0), 2)


def _hairs(rng: Rng) -> np.ndarray:
    hairs, along = np.zeros((_SIDE_PX, _SIDE_PX), np.uint8), np.linspace(0, 1, 12)[:, None]
    for _ in range(round(np.exp(rng.uniform(0.5, 4)))):
        root, reach, bend = rng.uniform(0, _SIDE_PX, 2), rng.normal(0, 70, 2), rng.normal(0, 40, 2)
        cv2.polylines(hairs, [np.int32(root + along * reach + along**2 * bend)], False, 255, 1, cv2.LINE_AA)
    return hairs / 255
