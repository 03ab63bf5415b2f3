"""What each surface point sends back to a camera that carries the light."""

import numpy as np

from polypmeter.research.simulation.paths import Pose
from polypmeter.research.simulation.scene import Scene
from polypmeter.research.simulation.textures import MUCOSA_TILE_MM, mucosa_tile, pit_tile
from polypmeter.research.simulation.tracing import Hits
from polypmeter.research.simulation.wall import unit

_BLOOD_ABSORPTION = np.array([0.35, 1.5, 1.3], np.float32)
_STOOL = np.array([0.75, 0.4, 0.03], np.float32)
_LIGHT_GUIDES_MM = np.array([[-3.0, 1.0, -1.5], [3.0, 1.0, -1.5]], np.float32)


def shade(scene: Scene, pose: Pose, rays: np.ndarray, hits: Hits, pixel_rad: float) -> np.ndarray:
    """Linear radiance (N, 3), before exposure."""
    points = pose.position_mm[:, None] + rays * hits.distance_mm
    albedo, normals, film, openness = _surface(scene, points, rays, hits, pixel_rad)
    tangent = unit(np.cross(normals, np.array([0.3, 0.2, 0.93], np.float32), axis=0))
    ripple = tangent * film[:, 0] + np.cross(normals, tangent, axis=0) * film[:, 1]
    wet, matte = (unit(normals + share * scene.tissue.film_slope * ripple) for share in (1, 0.25))

    direct, specular, arriving = (np.zeros(len(albedo), np.float32) for _ in range(3))
    for guide in _LIGHT_GUIDES_MM:
        towards = (pose.position_mm + pose.rotation @ guide)[:, None] - points
        squared_mm = (towards * towards).sum(0)
        towards /= np.sqrt(squared_mm)
        light = (-pose.rotation[:, 2] @ towards).clip(0.05) ** scene.endoscope.beam / (squared_mm + 20)
        arriving += light
        direct += light * (0.85 * (matte * towards).sum(0) + 0.15).clip(0)  # Light wraps round translucent tissue.
        specular += light * np.exp((scene.tissue.gloss * ((wet * unit(towards - rays)).sum(0) - 1)).clip(-20))
    # Light that has bounced off other mucosa fades more slowly with distance, and is redder.
    bounced = scene.endoscope.ambient * openness * arriving**0.7 * np.median(arriving[::16]) ** 0.3
    return albedo * (direct[:, None] + bounced[:, None] * scene.tissue.colour**0.4) + 5 * specular[:, None]


def _surface(
    scene: Scene, points: np.ndarray, rays: np.ndarray, hits: Hits, pixel_rad: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Albedo (N, 3), normals (3, N), the wet film's slopes (N, 2), and how open each point lies to bounced light."""
    tissue, wall, scale = scene.tissue, scene.wall, scene.tissue.pattern_scale
    normals = wall.normals(points)
    _, angle = wall.polar(points)
    turns = max(1, round(2 * np.pi * wall.radius_mm / (MUCOSA_TILE_MM * scale)))
    u_mm, v_mm = angle * np.float32(turns * MUCOSA_TILE_MM / (2 * np.pi)), points[2] / scale
    on_polyp, openness = np.zeros(len(u_mm), np.float32), np.ones(len(u_mm), np.float32)
    for i, polyp in enumerate(scene.polyps):
        offset = points - polyp.centre[:, None]
        beside = np.flatnonzero((hits.polyp != i) & ((offset * offset).sum(0) < (1.5 * polyp.reach_mm) ** 2))
        openness[beside] *= 1 - 0.7 * np.exp(-polyp.distance(points[:, beside]).clip(0) * 10 / polyp.size_mm)
        if not len(here := np.flatnonzero(hits.polyp == i)):
            continue
        # At its foot a polyp's colour and slope run into the wall's; its outline and depth stay exact.
        rise = (wall.clearance(points[:, here]) * 18 / polyp.size_mm).clip(0, 1)
        normals[:, here] = unit(normals[:, here] * (0.6 - 0.6 * rise) + polyp.normals(points[:, here]))
        on_polyp[here] = hits.on_head[here] * (0.5 + 0.5 * rise)
        openness[here] = 0.5 + 0.5 * rise
        x, y, z = polyp.local(points[:, here])
        unrolled = np.arctan2(np.hypot(x, y), z) * np.sqrt(x * x + y * y + z * z) / (np.hypot(x, y) + 1e-6)
        u_mm[here], v_mm[here] = np.array([x, y]) * unrolled / scale + np.array([scene.surface(i).offset_mm]).T

    footprint_mm = hits.distance_mm * pixel_rad / scale / np.sqrt(np.abs((normals * rays).sum(0)).clip(0.1))
    mucosa = mucosa_tile(tissue.tile).sample(u_mm, v_mm, footprint_mm)
    pits, gyri = pit_tile(tissue.tile).sample(u_mm, v_mm, footprint_mm).T
    blood = tissue.vessels * mucosa[:, 0] * (1 - on_polyp) ** 2 + 0.06 * mucosa[:, 1] - 0.06 * pits
    albedo = tissue.colour * np.exp(-blood[:, None] * _BLOOD_ABSORPTION)
    for i in np.unique(hits.polyp[on_polyp > 0]):
        surface, head = scene.surface(i), np.flatnonzero((hits.polyp == i) & (on_polyp > 0))
        gains = surface.tint * np.exp(-surface.gyri * gyri[head, None] * _BLOOD_ABSORPTION)
        if surface.texture:
            gains *= surface.texture.sample(*(mm[head] / scene.polyps[i].size_mm for mm in (u_mm, v_mm, footprint_mm)))
        albedo[head] *= gains ** on_polyp[head, None]
    stool = ((mucosa[:, 1] - tissue.stool) * 2).clip(0, 0.85) * (1 - on_polyp)
    albedo += stool[:, None] * (_STOOL - albedo)
    return albedo, normals, mucosa[:, 2:], openness
