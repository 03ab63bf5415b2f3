"""Simulated instruments, laid over real frames."""

from functools import cache

import cv2
import numpy as np

from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.simulation.instruments import Instrument, Kind
from polypmeter.research.simulation.wall import unit
from polypmeter.sizing.lenses.lens import Lens

_KINDS: tuple[Kind, ...] = ("snare", "needle", "forceps", "jet")
_KIND_SHARES = (0.6, 0.15, 0.17, 0.08)
_REACH_RANGE_MM = (4.0, 40.0)


def with_instrument(rgb: np.ndarray, polyp: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """A square view with an instrument, and the share of each pixel that its sheath covers. Often the tip is at the
    `polyp` (a boolean mask), and the polyp may hide it."""
    side, instrument = len(rgb), Instrument.random(rng, _KINDS[rng.choice(len(_KINDS), p=_KIND_SHARES)])
    rays = _rays(side)
    reach_mm = float(np.exp(rng.uniform(*np.log(_REACH_RANGE_MM)))) + 15 * (instrument.kind == "jet")
    tip_mm = instrument.exit_mm + unit(instrument.heading + rng.normal(0, 0.08, 3)) * reach_mm
    is_at_polyp = False
    if len(pixels := np.flatnonzero(polyp)):
        nearest = rays[:, pixels[(unit(tip_mm) @ rays[:, pixels]).argmax()]]
        if is_at_polyp := bool(nearest @ unit(tip_mm) > np.cos(0.3)):
            tip_mm = unit(nearest + rng.normal(0, 0.02, 3)) * np.linalg.norm(tip_mm)
    layer = instrument.layer(rays, tip_mm, rng.uniform(0.1, 1) * (rng.random() < 0.5))

    gain = (tip_mm @ tip_mm + 20) * np.exp(rng.uniform(-2.7, 0.6))
    evened = (np.minimum(layer.distance_mm, 99) / np.linalg.norm(tip_mm)) ** rng.uniform(0, 1.8)  # Light guides vary.
    tinged = (rgb[::8, ::8].mean((0, 1)) + 20) ** rng.uniform(0, 0.7)
    exposed = layer.radiance * evened[:, None] * (gain * tinged / tinged.max())
    colours = 260 * np.tanh(exposed.astype(np.float32).reshape(side, side, 3)) ** np.float32(1 / 2.2)
    shown = rgb.max(2) > 0
    if is_at_polyp and rng.random() < 0.3:
        shown &= ~(polyp & (layer.distance_mm.reshape(side, side) > 0.8 * np.linalg.norm(tip_mm)))
    opacity, sheath = (
        (values.reshape(side, side) * shown).astype(np.float32) for values in (layer.opacity, layer.is_sheath)
    )
    sigma_px = rng.uniform(0.5, 1.3)
    painted, opacity, sheath = (
        cv2.GaussianBlur(values, (0, 0), sigma_px) for values in (colours * opacity[..., None], opacity, sheath)
    )
    shadow = np.roll(cv2.GaussianBlur(opacity, (0, 0), 2.5), rng.integers(-4, 5, 2), (0, 1)) * rng.uniform(0, 0.45)
    return (rgb * ((1 - opacity) * (1 - shadow))[..., None] + painted).clip(0, 255).astype(np.uint8), sheath


@cache
def _rays(side: int) -> np.ndarray:
    """Of a view of five by four, squeezed into a square."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    places = np.dstack([1.25 * x, y]).reshape(-1, 2)
    return np.ascontiguousarray(Lens.fisheye(0.71, (-0.11,)).unproject(places).T, np.float32)
