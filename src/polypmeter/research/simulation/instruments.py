"""An instrument in the working channel, in the camera's frame: x right, y down and z ahead, in millimetres."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from polypmeter.research.simulation.textures import Rng
from polypmeter.research.simulation.wall import unit

Kind = Literal["snare", "needle", "forceps", "jet"]
_JAWS_MM = 3.5
_WIRE_MM = 0.22
_STEEL = np.array([0.3, 0.28, 0.24], np.float32)
_COATINGS = np.array(
    [[0.25, 0.55, 1], [1, 0.4, 0.03], [0.9, 0.8, 0.1], [0.05, 0.04, 0.03], [0.5, 0.4, 0.9]], np.float32
)


@dataclass(frozen=True)
class Layer:
    """For each of N rays: how far off the instrument is (infinite if it is missed), the share of the light that it
    sends back (N, 3), how much it hides, and whether that part is its sheath."""

    distance_mm: np.ndarray
    reflectance: np.ndarray
    opacity: np.ndarray
    is_sheath: np.ndarray

    @property
    def radiance(self) -> np.ndarray:
        """By the same fall of the light as on tissue."""
        return 2 * self.reflectance / (self.distance_mm[:, None] ** 2 + 20)


@dataclass(frozen=True)
class Instrument:
    """It leaves the channel at `exit_mm`, along `heading`. A water jet has no sheath."""

    kind: Kind
    width_mm: float
    exit_mm: np.ndarray
    heading: np.ndarray
    sideways: np.ndarray
    colour: np.ndarray
    core_colour: np.ndarray
    opacity: float
    ribs: float

    @classmethod
    def random(cls, rng: Rng, kind: Kind, width_mm: float = 2.4) -> "Instrument":
        """The channel lies between 4 and 8 o'clock, most often at 5."""
        clock_rad = rng.normal(1.05, 0.2) if rng.random() < 0.7 else rng.uniform(0.5, 2.7)
        exit_mm = np.append(rng.uniform(3.8, 6) * np.array([np.cos(clock_rad), np.sin(clock_rad)]), -1)
        heading = unit(np.append(rng.normal(0, 0.06, 2), 1))
        milky = np.exp(rng.normal((-0.1, -0.05, 0.05), 0.13)) * rng.uniform(0.5, 1.2)
        is_coated = rng.random() < (0.8 if kind == "forceps" else 0.1)
        is_clear = not is_coated and rng.random() < 0.4
        return cls(
            kind=kind,
            width_mm=width_mm,
            exit_mm=exit_mm,
            heading=heading,
            sideways=unit(np.cross(heading, np.cross(heading, exit_mm) * rng.normal(0, 0.6) + exit_mm)),
            colour=(milky * _COATINGS[rng.integers(len(_COATINGS))] if is_coated else milky).astype(np.float32),
            core_colour=_STEEL if rng.random() < 0.8 else np.array([0.05, 0.35, 0.5], np.float32),
            opacity=rng.uniform(0.25, 0.7) if is_clear else 1.0 if is_coated else rng.uniform(0.8, 1),
            ribs=rng.uniform(0.2, 0.9) if kind != "snare" and rng.random() < 0.6 else 0.0,
        )

    @property
    def jaws_mm(self) -> float:
        """How far its working end reaches beyond the sheath while it touches tissue."""
        return _JAWS_MM if self.kind == "forceps" else 0.0

    def layer(self, rays: np.ndarray, tip_mm: np.ndarray, opening: float = 0.0) -> Layer:
        """`rays` are (3, N). The sheath bends to end at `tip_mm`. `opening`, from 0 to 1, is how far the loop, the
        needle or the jaws are out."""
        count = rays.shape[1]
        layer = Layer(
            np.full(count, np.inf, np.float32),
            np.zeros((count, 3), np.float32),
            np.zeros(count, np.float32),
            np.zeros(count, bool),
        )
        length_mm = float(np.linalg.norm(tip_mm - self.exit_mm))
        knee, shares = self.exit_mm + self.heading * length_mm / 3, np.linspace(0, 1, 5)[:, None]
        path = (1 - shares) ** 2 * self.exit_mm + 2 * shares * (1 - shares) * knee + shares**2 * tip_mm
        if self.kind == "jet":
            _paint(layer, rays, path, 0.45, 2 * self.colour, 0.3, 0.8)
            return layer
        for part, radius_mm in self._working_end(tip_mm, unit(tip_mm - knee), opening):
            _paint(layer, rays, part, radius_mm, _STEEL if self.kind == "forceps" else self.core_colour, 1.0, 0.9)
        _paint(layer, rays, path, self.width_mm / 2, self.colour, self.opacity, self.ribs, self.core_colour)
        return layer

    def _working_end(self, tip_mm: np.ndarray, ahead: np.ndarray, opening: float) -> list[tuple[np.ndarray, float]]:
        """Paths (M, 3), each with its radius."""
        if self.kind == "forceps":
            hinge = tip_mm + ahead * _JAWS_MM / 2
            ends = (hinge + _JAWS_MM / 2 * (ahead + side * 1.5 * opening * self.sideways) for side in (-1, 1))
            return [(np.array([tip_mm, hinge]), 0.45 * self.width_mm), *((np.array([hinge, end]), 0.9) for end in ends)]
        if not opening:
            return []
        if self.kind == "needle":
            return [(np.array([tip_mm, tip_mm + ahead * 5 * opening]), 0.3)]
        turn = np.linspace(0, 2 * np.pi, 11)[:, None]
        along, across = (1 - np.cos(turn)) / 2, np.sin(turn) * np.sin(turn / 2) ** 0.7 / 3
        return [(tip_mm + 22 * opening * (along * ahead + across * self.sideways), _WIRE_MM)]


def _paint(
    layer: Layer,
    rays: np.ndarray,
    path: np.ndarray,
    radius_mm: float,
    colour: np.ndarray,
    opacity: float,
    ribs: float,
    core_colour: np.ndarray | None = None,
) -> None:
    """A tube along a path, over whatever lies behind it. With a core, it is the sheath."""
    done_mm = 0.0
    for number, (start, end) in enumerate(pairwise(path.astype(np.float32))):
        length_mm = float(np.linalg.norm(end - start))
        axis = (end - start) / length_mm
        foot = start - (start @ axis) * axis  # The axis's nearest point to the lens.
        ahead, towards = axis @ rays, foot @ rays
        across = np.maximum(1 - ahead**2, 1e-9)
        chord = towards**2 - across * (foot @ foot - radius_mm**2)
        met = np.flatnonzero((chord > 0) & (towards > 0))
        distance_mm = (towards[met] - np.sqrt(chord[met])) / across[met]
        along_mm = distance_mm * ahead[met] - start @ axis
        overlap_mm = 0.3 * radius_mm * (number > 0)  # It closes the wedge at a bend.
        seen = (along_mm >= -overlap_mm) & (along_mm <= length_mm) & (distance_mm < layer.distance_mm[met])
        met, distance_mm, along_mm = met[seen], distance_mm[seen], along_mm[seen] + done_mm
        facing = np.sqrt(chord[met] / across[met]) / radius_mm  # 1 along its middle, and 0 at its edges.
        shine = 1 + ribs * np.sin(along_mm * 7) * facing**4 + (0.4 + 2 * ribs) * facing**60
        reflectance, hidden = colour * ((0.45 + 0.55 * facing) * shine)[:, None], np.full(len(met), opacity)
        if core_colour is not None:
            core = ((facing - 0.9) * 25).clip(0, 1) * (1 - opacity)
            reflectance += core[:, None] * (core_colour - reflectance)
            hidden += core * 0.8 + (1 - opacity) * 0.6 * (1 - facing)
        layer.distance_mm[met], layer.reflectance[met] = distance_mm, reflectance
        layer.opacity[met], layer.is_sheath[met] = hidden.clip(0, 1), core_colour is not None
        done_mm += length_mm
