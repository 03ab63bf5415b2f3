"""A polyp's resection: it is looked at, an instrument comes out, touches it, and squeezes it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polypmeter.research.simulation.camera import Camera, SimulatedFrame
from polypmeter.research.simulation.instruments import Instrument, Kind
from polypmeter.research.simulation.paths import Pose, viewpoint
from polypmeter.research.simulation.scene import Scene
from polypmeter.research.simulation.textures import Rng
from polypmeter.research.simulation.wall import unit

RESECTION_TIMES_S = tuple(index / 4 for index in range(18))
_COMES_OUT_S, _TOUCHES_S, _SQUEEZES_S = 0.8, 2.0, 3.3
_KINDS: tuple[Kind, ...] = ("snare", "needle", "forceps")
_KIND_SHARES = (0.7, 0.15, 0.15)
_WIDTHS_MM = (2.2, 2.6)
_UNTOUCHED_SHARE = 0.15
_DISTANCE_RANGE_MM = (8.0, 25.0)
_TRIES = 30


@dataclass(frozen=True)
class Resection:
    """The working end comes to `contact_mm` in the scene or, if it never `touches`, `hover_share` of the way there."""

    scene: Scene
    instrument: Instrument
    pose: Pose
    contact_mm: np.ndarray
    touches: bool
    hover_share: float

    @classmethod
    def random(cls, scene: Scene, rng: Rng) -> "Resection":
        """Of the first polyp. Its sheath is about as wide as the default, but not exactly."""
        instrument = Instrument.random(rng, _KINDS[rng.choice(3, p=_KIND_SHARES)], rng.uniform(*_WIDTHS_MM))
        touches, hover_share = rng.random() > _UNTOUCHED_SHARE, rng.uniform(0.4, 0.75)
        polyp = scene.polyps[0]
        for _ in range(_TRIES):
            pose = _aimed(scene, instrument, rng)
            contact_mm = _first_contact(scene, instrument, pose)
            if polyp.distance(contact_mm[:, None].astype(np.float32))[0] < instrument.width_mm * 0.75:
                return cls(scene, instrument, pose, contact_mm, touches, hover_share)
        return cls(scene, instrument, pose, contact_mm, False, hover_share)

    def frames(self, height_px: int, rng: Rng) -> Iterator[SimulatedFrame]:
        """At RESECTION_TIMES_S. The endoscope closes in and sways, and a tip that touches stays where it is."""
        camera, instrument, pose = Camera(self.scene, height_px), self.instrument, self.pose
        polyp, reach_mm = self.scene.polyps[0], float(np.linalg.norm(self.contact_mm - pose.position_mm))
        rates, phases, backed_off = rng.uniform(1, 3, (2, 3)), rng.uniform(0, 7, (2, 3)), rng.uniform(0, 0.35)
        at_rest_mm = (self.contact_mm - pose.position_mm) @ pose.rotation
        for time_s in RESECTION_TIMES_S:
            shift, turn = 0.04 * np.sin(rates * time_s + phases)
            way_back = backed_off * max(0.0, 1 - time_s / _TOUCHES_S) * unit(pose.position_mm - polyp.centre)
            position = pose.position_mm + reach_mm * (shift + way_back)
            if self.scene.clearance(position) < 2:
                position = pose.position_mm
            now = Pose.looking(position, pose.rotation[:, 2] + turn, pose.rotation[:, 1])
            out = float(np.clip((time_s - _COMES_OUT_S) / (_TOUCHES_S - _COMES_OUT_S), 0, 1))
            is_touching = self.touches and out == 1
            end_mm = (self.contact_mm - position) @ now.rotation if is_touching else at_rest_mm
            way = end_mm - instrument.exit_mm
            length_mm = np.linalg.norm(way) * out * (1 if self.touches else self.hover_share) - instrument.jaws_mm
            tip_mm = instrument.exit_mm + unit(way) * length_mm
            squeeze = float(np.clip((time_s - _SQUEEZES_S) * 2, 0, 1)) * is_touching
            camera.scene = replace(self.scene, polyps=(polyp.squeezed(squeeze), *self.scene.polyps[1:]))
            opening = 0.6 * (instrument.kind != "needle") * (1 - squeeze if instrument.kind == "forceps" else 1 - out)
            held = instrument.layer(camera.rays, tip_mm, opening) if length_mm > 1 else None
            yield camera.render(now, rng, 0.6, held)


def _aimed(scene: Scene, instrument: Instrument, rng: Rng) -> Pose:
    """The channel points at the polyp or at its foot, with the wall below. A large polyp is seen from farther off."""
    polyp = scene.polyps[0]
    distance_mm = max(float(np.exp(rng.uniform(*np.log(_DISTANCE_RANGE_MM)))), 1.2 * polyp.size_mm)
    position, down = viewpoint(scene, polyp, distance_mm, rng), rng.normal(0, 0.4, 3) - polyp.up
    pose, off_share = Pose.looking(position, polyp.centre - position, down), rng.uniform(0.2, 1)
    for _ in range(4):
        aside = pose.rotation @ unit(instrument.exit_mm * (1, 1, 0))
        target = polyp.centre + aside * off_share * (polyp.size_mm + instrument.width_mm) / 2
        way = target - position - pose.rotation @ instrument.exit_mm
        pose = Pose.looking(position, pose.rotation @ ((0, 0, 1) - instrument.heading) + unit(way), down)
    return pose


def _first_contact(scene: Scene, instrument: Instrument, pose: Pose) -> np.ndarray:
    """Where the end of its axis comes to rest, pressed a little into the tissue."""
    start, heading = pose.position_mm + pose.rotation @ instrument.exit_mm, pose.rotation @ instrument.heading
    points = (start[:, None] + heading[:, None] * np.arange(4, 70, 0.2)).astype(np.float32)
    gaps_mm = np.minimum(scene.wall.clearance(points), scene.polyps[0].distance(points))
    return points[:, np.argmax(gaps_mm < instrument.width_mm / 4)]
