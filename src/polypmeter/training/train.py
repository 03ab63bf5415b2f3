"""From a recipe to a model file."""

import hashlib
import os
from pathlib import Path

import torch
from accelerate import Accelerator

from polypmeter.training.export import count_macs, export_model
from polypmeter.training.loop import Run
from polypmeter.training.recipe import Recipe, SegmentationRecipe
from polypmeter.training.segmentation import SegmentationTask
from polypmeter.training.size import SizeTask
from polypmeter.training.task import Task
from polypmeter.training.teachers import Teacher
from polypmeter.training.weights import save_weights


def train(
    recipe: Recipe, data: Path, folder: Path, *, stop_at_step: int | None = None, workers: int = 0
) -> Path | None:
    """Train, or go on from the folder's checkpoint. Returns the model file, in the main process of a finished run."""
    # Under a launcher, accelerate joins processes without a GPU only if it is told that they are on the CPU.
    on_cpus = "WORLD_SIZE" in os.environ and not torch.cuda.is_available()
    accelerator = Accelerator(cpu=on_cpus, log_with="tensorboard", project_dir=folder)
    try:
        task = _task(recipe, data, folder, accelerator.device)
        folder.mkdir(parents=True, exist_ok=True)
        run = Run(recipe, task, accelerator, folder)
        accelerator.init_trackers("tensorboard")
        run.fit(stop_at_step, workers)
    finally:
        accelerator.end_training()
    if run.step < run.steps or not accelerator.is_main_process:
        return None

    network = run.average.cpu()
    training_data = tuple(dict.fromkeys(source.folder for source in recipe.train))
    save_weights(network, folder / "weights.safetensors", recipe.input_px, training_data, recipe.terms)
    with torch.inference_mode():
        record = task.record(
            network,
            name=recipe.name,
            weights_id=hashlib.sha256((folder / "weights.safetensors").read_bytes()).hexdigest()[:12],
            input_px=recipe.input_px,
            training_data=training_data,
            terms=recipe.terms,
            recipe=recipe.model_dump(mode="json"),
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            macs=count_macs(network, recipe.input_px),
        )
    export_model(network, record, recipe.export.precision, folder / "model.onnx")
    return folder / "model.onnx"


def _task(recipe: Recipe, data: Path, folder: Path, device: torch.device) -> Task:
    torch.manual_seed(recipe.seed)
    cache = folder.parent / "teacher-cache"  # Beside the run, so that runs with one teacher share it.
    if isinstance(recipe, SegmentationRecipe):
        return SegmentationTask(recipe, data, Teacher(recipe.teacher, cache, device) if recipe.teacher else None)
    return SizeTask(recipe, data, cache)
