"""The recogniser's examples, as features of its frozen blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from polypmeter.detection.field_of_view import find_view
from polypmeter.detection.recogniser import polyp_crop, whole_picture
from polypmeter.media.kinds import list_stills
from polypmeter.media.masks import to_polygons
from polypmeter.media.stills import read_image
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.datasets.layouts import Example
from polypmeter.research.datasets.sources import missing_data
from polypmeter.research.networks.recogniser import RecogniserNetwork
from polypmeter.research.simulation.camera import Camera
from polypmeter.research.simulation.paths import Pose, viewpoint
from polypmeter.research.simulation.textures import polyp_texture
from polypmeter.research.simulation.wall import unit
from polypmeter.research.simulation.withdrawal import withdrawal_scene
from polypmeter.research.training import augment, scenes
from polypmeter.research.training.recipe import Source
from polypmeter.research.training.surfaces import surface
from polypmeter.research.training.teachers import to_tensor

INSIDE, DRAWN = -1, -2
"""Labels of scenes. A photograph has the number of its kind."""
_BATCH = 16
_SCREEN_SHARE, _SURFACE_SHARE = 0.08, 0.28  # Of the scenes from outside.
_TUNING_EVERY = 5
_SMALLEST_POLYP_SHARE = 0.002
_SIMULATED_POLYPS, _SIMULATED_VIEWS, _SIMULATED_HEIGHT_PX = 4, 4, 224
_TEXTURES = 100


class Sample(NamedTuple):
    """`label` says what a scene shows, or is a polyp's number. Polyps of one `picture` were in view together."""

    rgb: np.ndarray
    coverage: np.ndarray
    label: int
    picture: int = -1


class Features(NamedTuple):
    values: np.ndarray
    labels: np.ndarray
    pictures: np.ndarray


def features_of(samples: Iterable[Sample], network: RecogniserNetwork) -> Features:
    values, labels, pictures, samples = [], [], [], iter(samples)
    while batch := list(islice(samples, _BATCH)):
        coverage = torch.from_numpy(np.stack([sample.coverage for sample in batch]))
        with torch.inference_mode():
            values.append(network.features(to_tensor([sample.rgb for sample in batch]), coverage).numpy())
        labels += [sample.label for sample in batch]
        pictures += [sample.picture for sample in batch]
    return Features(np.concatenate(values), np.array(labels), np.array(pictures))


def photographs(root: Path, for_tuning: bool) -> dict[str, list[Path]]:
    """By kind, which is their folder. Every fifth of each is for tuning."""
    kinds: dict[str, list[Path]] = {}
    for path in list_stills(root, recursive=True) if root.is_dir() else []:
        kinds.setdefault(path.parent.relative_to(root).as_posix(), []).append(path)
    chosen = {
        kind: [path for i, path in enumerate(paths) if (i % _TUNING_EVERY == 0) == for_tuning]
        for kind, paths in kinds.items()
    }
    if not any(chosen.values()):
        raise missing_data(root, "it holds too few photographs from outside the body")
    return chosen


def scene_samples(
    sources: Sequence[Source], data: Path, outside: Mapping[str, list[Path]], count: int, input_px: int, rng: Rng
) -> Iterator[Sample]:
    """Half are inside. A source is drawn by its weight."""
    examples, numbered = [source.examples(data) for source in sources], _numbered(outside)
    weights = np.array([source.weight or len(found) for source, found in zip(sources, examples, strict=True)])
    for number in range(count):
        if number % 2:
            found = examples[rng.choice(len(examples), p=weights / weights.sum())]
            label, rgb = INSIDE, scenes.inside_scene(read_image(found[rng.integers(len(found))].image), rng)
        elif (chance := rng.random()) < _SCREEN_SHARE:
            label, rgb = DRAWN, scenes.screen_scene(rng)
        elif chance < _SCREEN_SHARE + _SURFACE_SHARE:
            label, rgb = DRAWN, scenes.outside_scene(surface(rng), rng)
        else:
            label, path = numbered[number // 2 % len(numbered)]
            rgb = scenes.outside_scene(read_image(path), rng)
        yield Sample(*whole_picture(rgb, input_px), label)


def unchanged_samples(
    sources: Sequence[Source], data: Path, outside: Mapping[str, list[Path]], input_px: int
) -> Iterator[Sample]:
    """Every frame of colon and every photograph, as the recogniser would get it."""
    for example in (one for source in sources for one in source.examples(data)):
        rgb = read_image(example.image)
        yield Sample(*whole_picture(find_view(rgb).cut_out(rgb), input_px), INSIDE)
    for label, path in _numbered(outside):
        yield Sample(*whole_picture(scenes.in_a_view(read_image(path)), input_px), label)


def _numbered(outside: Mapping[str, list[Path]]) -> list[tuple[int, Path]]:
    return [(label, path) for label, paths in enumerate(outside.values()) for path in paths]


def polyp_samples(sources: Sequence[Source], data: Path, input_px: int, rng: Rng) -> Iterator[Sample]:
    """A video, or a case of SUN-SEG, is one polyp, in those of its frames that show one alone. Of stills, only those
    with several polyps serve: they show how polyps of one patient differ. Each of those comes twice, changed."""
    numbers: dict[object, int] = {}
    examples = [(source.folder, one) for source in sources for one in source.examples(data) if one.mask]
    for picture, (folder, example) in enumerate(examples):
        rgb, polygons = _polyps(example)
        if example.video and len(polygons) == 1:
            label = numbers.setdefault((folder, example.patient or example.video), len(numbers))
            yield Sample(*_changed(rgb, polygons[0], input_px, rng), label)
        elif not example.video and len(polygons) > 1:
            for turn in range(2):
                light = int(rng.integers(2**62))
                for place, polygon in enumerate(polygons):
                    label = numbers.setdefault((folder, example.name, place), len(numbers))
                    changed = _changed(rgb, polygon, input_px, np.random.default_rng(light))
                    yield Sample(*changed, label, 2 * picture + turn)


def simulated_samples(patients: int, textures: Sequence[np.ndarray], input_px: int, rng: Rng) -> Iterator[Sample]:
    """Real data shows few polyps that share a patient. Here each patient has several, seen from several sides."""
    for patient in range(patients):
        scene = withdrawal_scene(rng, _SIMULATED_POLYPS, textures=textures if patient % 2 else ())
        camera = Camera(scene, _SIMULATED_HEIGHT_PX)
        for turn, (place, polyp) in product(range(_SIMULATED_VIEWS), enumerate(scene.polyps)):
            position = viewpoint(scene, polyp, rng.uniform(8, 26), rng, side=-1)
            ahead = unit(polyp.centre - position) + rng.normal(0, 0.15, 3)
            frame = camera.render(Pose.looking(position, ahead, rng.normal(size=3)), rng)
            if polygons := to_polygons(frame.labels == place + 1):
                crop = polyp_crop(frame.rgb, max(polygons, key=cv2.contourArea), input_px)
                yield Sample(*crop, _SIMULATED_POLYPS * patient + place, _SIMULATED_VIEWS * patient + turn)


def textures_of(sources: Sequence[Source], data: Path, rng: Rng) -> list[np.ndarray]:
    """Of some of the polyps in real stills."""
    stills = [one for source in sources if not source.folder.startswith("simulated") for one in source.examples(data)]
    stills = [one for one in stills if one.mask and not one.video]
    patches = (polyp_texture(*stills[number].read()) for number in rng.permutation(len(stills)))
    return list(islice((patch for patch in patches if patch is not None), _TEXTURES))


def joined(first: Features, second: Features) -> Features:
    """Each keeps its own polyps and pictures."""
    pictures = np.where(second.pictures < 0, -1, second.pictures + first.pictures.max() + 1)
    second = Features(second.values, second.labels + first.labels.max() + 1, pictures)
    return Features(*map(np.concatenate, zip(first, second, strict=True)))


def _polyps(example: Example) -> tuple[np.ndarray, list[np.ndarray]]:
    rgb, mask = example.read()
    return rgb, [one for one in to_polygons(mask) if cv2.contourArea(one) >= _SMALLEST_POLYP_SHARE * mask.size]


def _changed(rgb: np.ndarray, polygon: np.ndarray, input_px: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """As the endoscope turns, and its light changes."""
    crop, coverage = polyp_crop(rgb, polygon, input_px)
    turns = int(rng.integers(4))
    crop = augment.jitter(np.ascontiguousarray(np.rot90(crop, turns)), 0.12, rng)
    if rng.random() < 0.08:
        crop = augment.narrow_band(crop, rng)
    return augment.mild_blur(crop, rng) if rng.random() < 0.15 else crop, np.rot90(coverage, turns).copy()
