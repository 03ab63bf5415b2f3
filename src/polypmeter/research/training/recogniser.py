"""From a recogniser's recipe to its model file. Nearly all the time goes into features, which the folder keeps."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit

from polypmeter.parameters import DEFAULTS
from polypmeter.pipeline.outside import LEAVES
from polypmeter.progress import console, track
from polypmeter.research.networks.recogniser import RecogniserNetwork
from polypmeter.research.training.export import count_macs, export_model
from polypmeter.research.training.recipe import Export, RecogniserRecipe
from polypmeter.research.training.recogniser_data import (
    INSIDE,
    Features,
    Sample,
    features_of,
    joined,
    photographs,
    polyp_samples,
    scene_samples,
    simulated_samples,
    textures_of,
    unchanged_samples,
)
from polypmeter.research.training.recogniser_heads import Linear, fit_appearance, fit_inside, together
from polypmeter.research.training.weights import pretrained_tensors
from polypmeter.runtime.records import RecogniserRecord
from polypmeter.tracking.likeness import unit

_TUNING_SCENES_SHARE = 0.2
_FEATURES_FORMAT = 2


def train_recogniser(recipe: RecogniserRecipe, data: Path, folder: Path) -> Path:
    network = RecogniserNetwork(recipe.blocks, recipe.appearance_length).eval()
    network.trunk.load_pretrained(pretrained_tensors(recipe.pretrained))
    network.trunk.fix_input_size(recipe.input_px)
    folder.mkdir(parents=True, exist_ok=True)

    def features(name: str, samples: Iterable[Sample]) -> Features:
        path = folder / f"{name}-{features_key(recipe)}.npz"
        if not path.exists():
            partial = path.with_suffix(".partial.npz")
            np.savez(partial, **features_of(track(samples, name), network)._asdict())
            partial.replace(path)
        with np.load(path) as stored:
            return Features(**stored)

    rngs, size_px = [np.random.default_rng([recipe.seed, number]) for number in range(6)], recipe.input_px
    outside, held_out_outside = (photographs(data / recipe.outside, for_tuning) for for_tuning in (False, True))
    held_out_count = round(_TUNING_SCENES_SHARE * recipe.scenes)
    scenes = features("scenes-train", scene_samples(recipe.train, data, outside, recipe.scenes, size_px, rngs[0]))
    held_out_scenes = features(
        "scenes-tune", scene_samples(recipe.tune, data, held_out_outside, held_out_count, size_px, rngs[1])
    )
    every_photograph = {kind: outside[kind] + held_out_outside[kind] for kind in outside}
    unchanged = features("unchanged", unchanged_samples(recipe.tune, data, every_photograph, size_px))
    polyps = features("polyps-train", polyp_samples(recipe.train, data, size_px, rngs[2]))
    held_out_polyps = features("polyps-tune", polyp_samples(recipe.tune, data, size_px, rngs[3]))
    if recipe.simulated_patients:
        textures = textures_of(recipe.train, data, rngs[4])
        simulated = simulated_samples(recipe.simulated_patients, textures, size_px, rngs[5])
        polyps = joined(polyps, features("polyps-simulated", simulated))

    inside, appearance = fit_inside(scenes), fit_appearance(polyps, recipe.appearance_length)
    for layer, (weight, bias) in ((network.inside, inside), (network.appearance, appearance)):
        layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
    held_out = {
        "outside_marked": _marked(held_out_scenes.values[held_out_scenes.labels != INSIDE], inside),
        "inside_marked": _marked(held_out_scenes.values[held_out_scenes.labels == INSIDE], inside),
        "unchanged_colon_marked": _marked(unchanged.values[unchanged.labels == INSIDE], inside),
        **_unseen_scores(scenes, unchanged, list(outside)),
        **_polyp_scores(held_out_polyps, appearance),
    }
    console.print("tuning data: " + ", ".join(f"{name} {value:.3f}" for name, value in held_out.items()))

    record = RecogniserRecord(
        name=recipe.name,
        weights_id=hashlib.sha256(b"".join(part.tobytes() for part in (*inside, *appearance))).hexdigest()[:12],
        input_px=size_px,
        training_data=(*dict.fromkeys(source.folder for source in recipe.train), recipe.outside),
        terms=recipe.terms,
        recipe=recipe.model_dump(mode="json"),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        macs=count_macs(network, size_px),
        held_out=held_out,
    )
    export_model(network, record, Export(precision="int8"), folder / "model.onnx")
    return folder / "model.onnx"


def features_key(recipe: RecogniserRecipe) -> str:
    content = recipe.model_dump_json(exclude={"name", "terms", "appearance_length"})
    return hashlib.sha256(f"{_FEATURES_FORMAT}{content}".encode()).hexdigest()[:12]


def _marked(values: np.ndarray, head: Linear) -> float:
    """The share that is taken for outside."""
    return float((expit(values @ head[0].T + head[1]) < LEAVES).mean())


def _unseen_scores(scenes: Features, unchanged: Features, kinds: Sequence[str]) -> dict[str, float]:
    """Of each kind of photograph, by a head that is fitted without that kind."""
    scores = {}
    for label, kind in enumerate(kinds):
        head = fit_inside(Features(*(part[scenes.labels != label] for part in scenes)))
        scores[f"unseen_{kind}_marked"] = _marked(unchanged.values[unchanged.labels == label], head)
        if (of_kind := scenes.labels == label).any():
            scores[f"unseen_{kind}_changed_marked"] = _marked(scenes.values[of_kind], head)
    return scores


def _polyp_scores(polyps: Features, head: Linear) -> dict[str, float]:
    """The shares that are alike enough to be linked: of each video's first and last third, of those of different
    videos, and of two polyps in one picture."""
    vectors = np.array([unit(vector) for vector in polyps.values @ head[0].T + head[1]])
    videos = [vectors[polyps.labels == label] for label in np.unique(polyps.labels[polyps.pictures < 0])]
    thirds = [np.array_split(video, 3) for video in videos if len(video) >= 3]
    first = together(polyps)
    likenesses = {
        "same_linked": [unit(one[0].sum(0)) @ unit(one[2].sum(0)) for one in thirds],
        "others_linked": [unit(a[0].sum(0)) @ unit(b[2].sum(0)) for a in thirds for b in thirds if a is not b],
        "together_linked": list((vectors[first] * vectors[first + 1]).sum(1)),
    }
    least = DEFAULTS.later_likeness
    return {name: float(np.mean(np.array(values) >= least)) for name, values in likenesses.items() if values}
