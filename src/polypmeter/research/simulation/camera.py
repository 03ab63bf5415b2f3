"""From a scene and a pose to a frame with its exact depth and mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from polypmeter.research.simulation.instruments import Layer
from polypmeter.research.simulation.paths import Pose
from polypmeter.research.simulation.scene import Endoscope, Scene
from polypmeter.research.simulation.shading import shade
from polypmeter.research.simulation.textures import Rng
from polypmeter.research.simulation.tracing import trace

_BLUR_LEVELS_PX = (0.0, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class SimulatedFrame:
    """`depth_mm` is z along the optical axis, 0 outside the view. `labels` is n on the n-th polyp's head, else 0."""

    rgb: np.ndarray
    depth_mm: np.ndarray
    labels: np.ndarray
    sheath: np.ndarray


class Camera:
    """Its view is an octagon, five units wide and four high, that touches all four sides of the frame."""

    def __init__(self, scene: Scene, height_px: int) -> None:
        self.scene = scene
        width_px = 2 * round(height_px * 5 / 8)
        y, x = np.mgrid[:height_px, :width_px]
        across, down = np.abs(2 * x + 1 - width_px) / height_px, np.abs(2 * y + 1 - height_px) / height_px
        self._inside = across + down < 2.25 - scene.endoscope.corner
        self.rays = scene.endoscope.lens.rays(np.dstack([x, y]).reshape(-1, 2), width_px, height_px).T.astype(
            np.float32
        )
        self._gain: float | None = None

    def render(self, pose: Pose, rng: Rng, adaptation: float = 1.0, held: Layer | None = None) -> SimulatedFrame:
        """`adaptation` is how far the automatic exposure catches up in this frame: under 1 in a clip. `held` is an
        instrument, as `rays` meet it."""
        shape, endoscope = self._inside.shape, self.scene.endoscope
        rays = pose.rotation @ self.rays
        hits = trace(self.scene, pose.position_mm, rays)
        radiance = shade(self.scene, pose, rays, hits, 1 / (endoscope.focal * shape[0]))
        distance_mm, labels = hits.distance_mm, ((hits.polyp + 1) * hits.on_head).astype(np.uint8)
        sheath = np.zeros(len(labels), bool)
        if held is not None:
            in_front = held.distance_mm < distance_mm
            radiance += (held.opacity * in_front)[:, None] * (held.radiance - radiance)
            sheath = held.is_sheath & in_front
            distance_mm, labels = np.minimum(distance_mm, held.distance_mm), labels * ~sheath
        radiance, distance_mm = radiance.reshape(*shape, 3), distance_mm.reshape(shape)

        metered = radiance[::4, ::4, 0][self._inside[::4, ::4]]
        wanted = endoscope.exposure / float(0.5 * metered.mean() + 0.5 * np.percentile(metered, 80))
        self._gain = wanted if self._gain is None else self._gain * (wanted / self._gain) ** adaptation
        rgb = _develop(_defocus(np.minimum(radiance * self._gain, 6), distance_mm, endoscope), endoscope, rng)
        depth_mm = distance_mm * self.rays[2].reshape(shape)
        maps = (values.reshape(shape) * self._inside for values in (depth_mm, labels, sheath))
        return SimulatedFrame(rgb * self._inside[..., None], *maps)


def _defocus(radiance: np.ndarray, distance_mm: np.ndarray, endoscope: Endoscope) -> np.ndarray:
    """A thin lens: blur grows with the difference in inverse distance from the plane of focus."""
    sigma_px = (
        endoscope.aperture_mm * endoscope.focal * len(radiance) * np.abs(1 / distance_mm - 1 / endoscope.focus_mm)
    )
    level = np.interp(cv2.blur(sigma_px, (5, 5)), _BLUR_LEVELS_PX, range(len(_BLUR_LEVELS_PX))).astype(np.float32)
    blurred = np.zeros_like(radiance)
    for i, sigma in enumerate(_BLUR_LEVELS_PX):
        weight = (1 - np.abs(level - i)).clip(0)
        if weight.any():
            blurred += weight[..., None] * cv2.GaussianBlur(radiance, (0, 0), np.hypot(sigma, 0.55))
    return blurred


def _develop(exposed: np.ndarray, endoscope: Endoscope, rng: Rng) -> np.ndarray:
    """A video processor: a soft shoulder, gamma, edge enhancement and the sensor's noise."""
    values = 260 * np.tanh(exposed) ** np.float32(1 / endoscope.gamma)
    values += endoscope.sharpening * (values - cv2.GaussianBlur(values, (0, 0), 1.2))
    values += endoscope.noise * rng.standard_normal((*values.shape[:2], 1), np.float32)
    return values.clip(0, 255).astype(np.uint8)
