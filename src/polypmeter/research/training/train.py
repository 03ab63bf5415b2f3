"""From a recipe to a model file."""

import importlib
import os
from collections.abc import Callable
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState

from polypmeter.errors import UsageError
from polypmeter.progress import console
from polypmeter.research.training.export import count_macs, export_model
from polypmeter.research.training.instrument_data import InstrumentData
from polypmeter.research.training.instruments import InstrumentTask
from polypmeter.research.training.loop import Run
from polypmeter.research.training.recipe import InstrumentRecipe, Recipe, SegmentationRecipe
from polypmeter.research.training.segmentation import SegmentationTask
from polypmeter.research.training.size import SizeTask
from polypmeter.research.training.size_data import SizeData
from polypmeter.research.training.stages import Stage, stages_of
from polypmeter.research.training.starting import safe_encoder_rate, starting_record
from polypmeter.research.training.task import Task
from polypmeter.research.training.teachers import Teacher
from polypmeter.research.training.weights import Network, save_weights, weights_id
from polypmeter.runtime.model_file import read_record

TEACHER_CACHE = "teacher-cache"


def train(
    recipe: Recipe, data: Path, folder: Path, *, stop_at_step: int | None = None, workers: int = 0, device: str = "auto"
) -> Path | None:
    """Train, or go on from the folder's checkpoint. Returns the model file, in the main process of a finished run."""
    cache = folder.parent / TEACHER_CACHE  # Beside the run, so that runs with one teacher share it.
    *earlier, last = stages_of(recipe, folder)

    def run(stage: Stage) -> Path | None:
        _warn_of_encoder_rate(stage.recipe)
        make_task = partial(_task, stage.recipe.model_copy(update={"start_from": stage.start_from}), data, cache)
        task, network = fit(stage.recipe, make_task, stage.folder, device, stop_at_step, workers, ends=stage is last)
        return None if network is None else write_model(stage.recipe, task, network, stage.folder)

    for stage in filterfalse(_is_finished, earlier):
        console.print(f"an earlier stage comes first, in {stage.folder}")
        run(stage)
        PartialState().wait_for_everyone()
        if not _is_finished(stage):
            PartialState().destroy_process_group()
            return None
    return run(last)


def _is_finished(stage: Stage) -> bool:
    if not (model := stage.folder / "model.onnx").is_file():
        return False
    own = _without_paths(stage.recipe.model_dump(mode="json"))
    return type(stage.recipe).model_validate(read_record(model).recipe) == type(stage.recipe).model_validate(own)


def write_model(recipe: Recipe, task: Task, network: Network, folder: Path) -> Path:
    """weights.safetensors, and model.onnx, which is returned. They are passed on, so they name no folder of ours."""
    start, weights = starting_record(Stage(recipe, folder).start_from), folder / "weights.safetensors"
    folders = [_without_paths(source.folder) for source in recipe.train]
    training_data = tuple(dict.fromkeys([*(start.training_data if start else ()), *folders]))
    save_weights(network, weights, recipe.input_px, training_data, recipe.terms)
    with torch.inference_mode():
        record = task.record(
            network,
            name=recipe.name,
            weights_id=weights_id(weights),
            input_px=recipe.input_px,
            training_data=training_data,
            terms=recipe.terms,
            recipe=_without_paths(recipe.model_dump(mode="json")),
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            macs=count_macs(network, recipe.input_px),
        )
    export_model(network, record, recipe.export, folder / "model.onnx")
    return folder / "model.onnx"


def training_device(device: str) -> torch.device:
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"training runs on auto, cpu or cuda, not on {device}")
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("the device cuda is not available: it needs an NVIDIA GPU, and a CUDA build of torch")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def fit(
    recipe: Recipe,
    make_task: Callable[[torch.device], Task],
    folder: Path,
    device: str,
    stop_at_step: int | None = None,
    workers: int = 0,
    scored: bool = True,
    ends: bool = True,
) -> tuple[Task, Network | None]:
    """The network is the averaged one, on the CPU, and only in the main process of a finished run. Unless it
    `ends` the training, its processes stay joined for another."""
    training_device(device)
    # Under a launcher, accelerate joins processes without a GPU only if it is told that they are on the CPU.
    launched = "WORLD_SIZE" in os.environ
    on_cpus = device == "cpu" or (launched and not torch.cuda.is_available())
    if launched:
        # The process group's threads can abort Python's exit, and they end only when nothing refers to the group.
        # Imported once it exists, this module would keep it for good, as a default argument.
        importlib.import_module("torch.distributed.nn")
    accelerator = Accelerator(cpu=on_cpus, log_with="tensorboard", project_dir=folder)
    try:
        torch.manual_seed(recipe.seed)
        task = make_task(accelerator.device)
        folder.mkdir(parents=True, exist_ok=True)
        run = Run(recipe, task, accelerator, folder)
        accelerator.init_trackers("tensorboard")
        run.fit(stop_at_step, workers, scored)
        network = run.network().cpu() if run.step >= run.steps and accelerator.is_main_process else None
        del run  # Its wrapper of the network refers to the group too.
        if launched:
            accelerator.free_memory()
    finally:
        if ends:
            accelerator.end_training()
        else:
            for tracker in accelerator.trackers:
                tracker.finish()
    return task, network


def _warn_of_encoder_rate(recipe: Recipe) -> None:
    schedule, network = recipe.schedule, recipe.network.model_dump()
    safe = safe_encoder_rate(network.get("encoder"))
    learns = schedule.steps != 0 and schedule.frozen_blocks < network.get("blocks", 1)
    if recipe.start_from and learns and schedule.encoder_rate is None and schedule.rate > safe:
        console.print(
            f"polypmeter: warning: without encoder_rate, the trained encoder learns at rate ({schedule.rate:g}), "
            f"which can ruin it; set encoder_rate = {safe:g} in the schedule"
        )


def _without_paths(value: Any) -> Any:
    """An absolute path becomes its last name."""
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_paths, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _task(recipe: Recipe, data: Path, cache: Path, device: torch.device) -> Task:
    if isinstance(recipe, SegmentationRecipe):
        return SegmentationTask(recipe, data, Teacher(recipe.teacher, cache, device) if recipe.teacher else None)
    if isinstance(recipe, InstrumentRecipe):
        return InstrumentTask(recipe, InstrumentData(recipe, data, cache))
    return SizeTask(recipe, SizeData(recipe, data, cache))
