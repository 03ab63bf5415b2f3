"""Lenses: from a pixel of the endoscope's view to the ray that it sees."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polypmeter.errors import UsageError

_SAMPLES = 1024


@dataclass(frozen=True, eq=False)
class Lens:
    """A radial model. Lengths are in heights of the view, from its middle, so a lens fits any resolution."""

    radius: np.ndarray
    angle_rad: np.ndarray
    centre_xy: tuple[float, float] = (0.0, 0.0)
    affine: tuple[tuple[float, float], tuple[float, float]] = ((1.0, 0.0), (0.0, 1.0))

    @classmethod
    def fisheye(cls, focal: float, k: tuple[float, ...], **placement: Any) -> "Lens":
        """Kannala-Brandt: r = focal * (t + k1 t^3 + k2 t^5 + ...), up to where r stops growing."""
        angle = np.linspace(0, np.radians(89), _SAMPLES)
        radius = focal * angle * np.polynomial.polynomial.polyval(angle**2, (1, *k))
        return cls(*_while_rising(radius, angle), **placement)

    def rays(self, points_xy: np.ndarray, width: int, height: int) -> np.ndarray:
        """Unit rays (..., 3), x right, y down and z ahead, for pixels (..., 2) of a view of this size."""
        middle = np.array([width - 1, height - 1]) / 2
        offset = ((points_xy - middle) / height - self.centre_xy) @ np.linalg.inv(self.affine).T
        radius = np.maximum(np.linalg.norm(offset, axis=-1, keepdims=True), 1e-12)
        angle = np.interp(radius, self.radius, self.angle_rad)
        return np.concatenate([offset / radius * np.sin(angle), np.cos(angle)], -1)


def from_calibration(fields: dict[str, Any]) -> Lens:
    """A Scaramuzza or Kannala-Brandt calibration, in pixels of a picture that the view fills."""
    width, height = fields["width"], fields["height"]
    centre = (fields["cx"] - (width - 1) / 2) / height, (fields["cy"] - (height - 1) / 2) / height
    if "a0" not in fields:
        affine = (fields["fx"] / fields["fy"], 0.0), (0.0, 1.0)
        return Lens.fisheye(fields["fy"] / height, tuple(fields["k"]), centre_xy=centre, affine=affine)
    radius = np.linspace(0, np.hypot(width, height) / 2, _SAMPLES)
    ahead = np.polynomial.polynomial.polyval(radius, [fields.get(f"a{power}", 0) for power in range(5)])
    angle, radius = _while_rising(np.minimum(np.arctan2(radius, ahead), np.radians(89)), radius / height)
    return Lens(radius, angle, centre, ((fields.get("c", 1), fields.get("d", 0)), (fields.get("e", 0), 1)))


def _while_rising(values: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    end = 1 + int(np.cumprod(np.diff(values) > 0).sum())
    if end < 2:
        raise ValueError("its focal length is not positive")
    return values[:end], along[:end]


PRESETS = {
    # Between the published calibrations of C3VD (focal length 0.71 heights) and EndoMapper (0.66).
    "generic": Lens.fisheye(0.69, (-0.14,)),
    # C3VD's calibration of an Olympus CF-HQ190L (Bobrow et al., 2023).
    "cf-hq190l": from_calibration(
        {"width": 1350, "height": 1080, "cx": 678.5448, "cy": 542.9759, "c": 0.999987, "d": 0.002883, "e": -0.002963}
        | {"a0": 769.2436, "a2": -8.127706e-4, "a3": 6.256742e-7, "a4": -1.196622e-9}
    ),
}


def load_lens(lens: str | Path) -> Lens:
    """A preset by name, or a JSON file with one calibration."""
    if str(lens) in PRESETS:
        return PRESETS[str(lens)]
    if not Path(lens).is_file():
        raise UsageError(f"{lens}: no such lens; give {' or '.join(PRESETS)}, or a JSON file")
    try:
        return from_calibration(json.loads(Path(lens).read_bytes()))
    except KeyError as error:
        raise UsageError(
            f"{lens}: {error} is missing; a lens has width, height, cx and cy, with a0 to a4 or with fx, fy and k"
        ) from None
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise UsageError(f"{lens}: not a lens calibration ({error})") from None
