"""From a folder to RUN/model.onnx, with the recipe that was used and the held-out scores before and after."""

import copy
import json
import math
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate.utils import send_to_device
from jinja2 import Environment, PackageLoader, StrictUndefined

from polypmeter.detection.segmenter import Segmenter
from polypmeter.errors import InputError, UsageError
from polypmeter.progress import console
from polypmeter.research.datasets.exports.images import unpacked
from polypmeter.research.datasets.exports.reading import folder_of
from polypmeter.research.datasets.layouts import Example
from polypmeter.research.datasets.sources import require_folder
from polypmeter.research.datasets.splits import Split
from polypmeter.research.evaluation.images import score_images
from polypmeter.research.evaluation.predictors import CLEAN, ModelPredictor
from polypmeter.research.networks.depthpolyp import DepthPolyp, DepthPolypConfig
from polypmeter.research.training.finetuning.confidence import lower_confidence, rise_in_suspicion
from polypmeter.research.training.finetuning.reviewed import write_reviewed
from polypmeter.research.training.finetuning.split import read_patients, split
from polypmeter.research.training.finetuning.verdict import Verdict, judge
from polypmeter.research.training.locations import weights_path
from polypmeter.research.training.optimiser import build_optimisers
from polypmeter.research.training.recipe import SegmentationRecipe, read_recipe
from polypmeter.research.training.segmentation import SegmentationTask
from polypmeter.research.training.shipping import TRAINABLE
from polypmeter.research.training.teachers import Teacher
from polypmeter.research.training.train import TEACHER_CACHE, fit, training_device, write_model
from polypmeter.research.training.weights import load_weights
from polypmeter.store.files import write_text
from polypmeter.store.manifest import MANIFEST_FILE

T = TypeVar("T")

_BATCH = 8
_FEWEST_IMAGES = 4
_FEWEST_STEPS = 4
_MOST_PASSES = 30  # Over a small set, more only learn it by heart.
_EXPORT_STEPS = 30  # Writing the model takes about as long as so many steps on a CPU.
# Every image is read and shown to the teacher first, and held-out ones are scored twice, all within the time given.
_TRAINED_A_MINUTE, _SCORED_A_MINUTE, _FEWEST_MINUTES = 200, 25, 2
_RECIPE, _TRAIN_LIST, _HELD_OUT_LIST = "recipe.toml", "train.txt", "held-out.txt"
_FIRST_LINE = "# Written by `polypmeter finetune`."

_TEMPLATES = Environment(loader=PackageLoader(__package__, ""), undefined=StrictUndefined, keep_trailing_newline=True)
_TEMPLATES.filters["quoted"] = lambda text: json.dumps(str(text), ensure_ascii=False)  # TOML reads JSON's strings.


@dataclass(frozen=True)
class Request:
    """`steps`, if given, stands in for `minutes`."""

    folder: Path
    run: Path
    model: str = "accurate"
    minutes: float = 10
    steps: int | None = None
    held_out_share: float = 0.25
    patients: Path | None = None
    mask_value: str | None = None
    polyp_free: bool = False
    key: Path | None = None
    seed: int = 0
    device: str = "auto"


def finetune(request: Request) -> Verdict:
    """A run that was stopped goes on from its checkpoint, for the steps that it began with."""
    started_s, run = time.monotonic(), request.run
    device = training_device(request.device)
    _check(request)
    is_review = (request.folder / MANIFEST_FILE).exists()
    folder = run / "reviewed" if is_review else request.folder
    if is_review:
        write_reviewed(request.folder, request.key, folder)
    held_out, about = _write_lists(request, folder)
    steps = request.steps
    if steps is None and (run / "checkpoint.pt").exists():
        steps = _read(run).schedule.steps
        console.print(f"{run} goes on for the steps that it began with; for another length, give another folder")
    recipe = _recipe(request, folder, steps or _FEWEST_STEPS)

    scoring_started_s = time.monotonic()
    before = score_images(held_out, ModelPredictor(request.model), CLEAN, 0)
    scoring_s = time.monotonic() - scoring_started_s
    if not any(score.polyp_share for score in before):
        cause = "no held-out image shows a polyp, so harm would go unseen; add some, or give another --seed"
        raise InputError(request.folder, cause)
    torch.manual_seed(recipe.seed)
    task = SegmentationTask(recipe, Path(), Teacher(str(recipe.teacher), run / TEACHER_CACHE, device))
    task.load()
    if steps is None:
        step_s = _step_s(task, recipe, device)
        left_s = 60 * request.minutes - (time.monotonic() - started_s) - scoring_s
        most = _MOST_PASSES * sum(task.counts) // _BATCH
        steps = max(_FEWEST_STEPS, min(most, int(left_s / step_s) - _EXPORT_STEPS))
        recipe = _recipe(request, folder, steps)
    console.print(f"Training on {sum(task.counts)} images for {steps} steps")

    _, network = fit(recipe, lambda _: task, run, request.device, scored=False)
    first, _ = load_weights(weights_path(request.model))
    assert isinstance(first, DepthPolyp) and isinstance(network, DepthPolyp)
    lowered = max(0.0, rise_in_suspicion(first, network, held_out, recipe.input_px))
    lower_confidence(network, lowered)
    model = write_model(recipe, task, network, run)
    after = score_images(held_out, ModelPredictor(str(model)), CLEAN, 0)
    return judge(before, after, about | {"steps": steps, "logits_lowered_by": round(lowered, 2)}, is_review, run)


def _check(request: Request) -> None:
    """Before anything is written."""
    run, folder = request.run, request.folder
    require_folder(folder_of(folder))
    if Segmenter(request.model).record.wrapping:
        raise UsageError(f"{request.model}: a wrapped model cannot be trained here")
    if weights_path(request.model).resolve().parent == run.resolve():
        raise UsageError(f"{run}: it holds the model to start from; give another output folder")
    if run.resolve() == folder.resolve():
        raise UsageError(f"{run}: it is the folder to learn from; give another output folder")
    is_ours = (run / _RECIPE).is_file() and (run / _RECIPE).read_bytes().startswith(_FIRST_LINE.encode())
    written = _RECIPE, _TRAIN_LIST, _HELD_OUT_LIST, "model.onnx", "weights.safetensors", "checkpoint.pt"
    if not is_ours and any((run / name).exists() for name in written):
        raise UsageError(f"{run}: it holds files that `finetune` did not write; give another output folder")


def _write_lists(request: Request, folder: Path) -> tuple[list[Example], dict[str, object]]:
    """Returns the held-out examples, and what there is to say about the split."""
    examples = Split(folder=str(folder), mask_value=request.mask_value, polyp_free=request.polyp_free).examples(Path())
    if sum(bool(example.mask) for example in examples) < _FEWEST_IMAGES:
        raise InputError(request.folder, f"it has under {_FEWEST_IMAGES} images with masks; some hundreds are usual")
    table = request.patients or folder_of(unpacked(folder)) / "sequences.csv"
    patients = read_patients(table, examples, required=bool(request.patients))
    sides = split(examples, patients, request.held_out_share, request.seed)
    minutes = math.inf if request.steps else max(request.minutes, _FEWEST_MINUTES)
    train = _thinned(sides.train, _TRAINED_A_MINUTE * minutes)
    held_out = _thinned(sides.held_out, _SCORED_A_MINUTE * minutes)
    if unused := len(examples) - len(train) - len(held_out):
        console.print(f"{unused} of {len(examples)} images are passed over for lack of time; give more --minutes")

    lists = {request.run / _TRAIN_LIST: train, request.run / _HELD_OUT_LIST: held_out}
    texts = {path: "".join(f"{one.name}{one.image.suffix}\n" for one in side) for path, side in lists.items()}
    if (request.run / "checkpoint.pt").exists():
        if any(path.is_file() and path.read_text("utf-8") != text for path, text in texts.items()):
            raise UsageError(f"{request.run}: it was begun with other images or another split; give another folder")
    else:
        request.run.mkdir(parents=True, exist_ok=True)
        write_text(request.run / _RECIPE, _recipe_text(request, folder, _FEWEST_STEPS))
    for path, text in texts.items():
        write_text(path, text)
    counts = {"trained_on": f"{len(train)} images", "held_out": f"{len(held_out)} images", "split_by": sides.by}
    return held_out, {"started_from": Path(request.model).name, "data": request.folder.resolve().name, **counts}


def _thinned(items: Sequence[T], most: float) -> list[T]:
    return [items[index] for index in np.linspace(0, len(items) - 1, int(min(most, len(items)))).astype(int)]


def _recipe(request: Request, folder: Path, steps: int) -> SegmentationRecipe:
    """Through its file, so that what is written is what is used. That of a run under way is never replaced."""
    path, text = request.run / _RECIPE, _recipe_text(request, folder, steps)
    if not (request.run / "checkpoint.pt").exists():
        write_text(path, text)
    elif _asked_for(_read(request.run).model_dump(mode="json", exclude_unset=True)) != _asked_for(tomllib.loads(text)):
        raise UsageError(f"{request.run}: it was begun with other options or in another place; give another folder")
    return _read(request.run)


def _asked_for(fields: dict[str, Any]) -> list[object]:
    """What the command's options set. The rest may be an earlier release's, and its run goes on as it began."""
    return [fields["schedule"]["steps"], *(fields[key] for key in ("start_from", "seed", "train", "tune"))]


def _read(run: Path) -> SegmentationRecipe:
    recipe = read_recipe(run / _RECIPE)
    assert isinstance(recipe, SegmentationRecipe)
    return recipe


def _recipe_text(request: Request, folder: Path, steps: int) -> str:
    record, run = Segmenter(request.model).record, request.run.resolve()
    network = DepthPolypConfig(**record.recipe["network"])
    multiple_px = network.multiple_px
    return _TEMPLATES.get_template("recipe.toml.jinja").render(
        name=f"{record.name.removesuffix('-finetuned')}-finetuned",
        model=request.model if request.model in TRAINABLE else Path(request.model).resolve(),
        seed=request.seed,
        folder=folder.resolve(),
        train_list=run / _TRAIN_LIST,
        held_out_list=run / _HELD_OUT_LIST,
        mask_value=request.mask_value,
        polyp_free=request.polyp_free,
        steps=steps,
        batch=_BATCH,
        frozen_blocks=network.blocks * 3 // 4 if network.encoder == "dinov2" else None,
        sizes_px=[max(2, record.input_px * 3 // 4 // multiple_px) * multiple_px, record.input_px],
    )


def _step_s(task: SegmentationTask, recipe: SegmentationRecipe, device: torch.device) -> float:
    """How long a step takes here, tried on a copy. The first is slower, and does not count."""
    objective = copy.deepcopy(task.objective).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers, rng = build_optimisers(objective.train(), recipe.schedule), np.random.default_rng(0)
    times_s = []
    for _ in range(3):
        times_s.append(time.monotonic())
        indices = rng.integers(sum(task.counts), size=_BATCH).tolist()
        total = objective(send_to_device(task.batch(indices, rng), device))["total"]
        total.backward()
        for optimiser in optimisers.values():
            optimiser.step()
        total.item()
    return (time.monotonic() - times_s[1]) / 2
