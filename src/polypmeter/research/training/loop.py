"""The training loop, on accelerate: one CPU, one GPU, or several processes and machines."""

import copy
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from polypmeter.errors import PolypmeterError, UsageError
from polypmeter.progress import console, track, warn
from polypmeter.research.training.checkpoints import Stateful, resume, save_checkpoint
from polypmeter.research.training.optimiser import build_optimisers, rate_share
from polypmeter.research.training.recipe import Recipe
from polypmeter.research.training.sampling import draw_order
from polypmeter.research.training.task import Task
from polypmeter.research.training.weights import Network

_CHECKPOINT_EVERY_S = 120
_LOWER_IS_BETTER = ("missed", "median_relative_error")
_NOTICEABLE = 0.02


class _Batches(Dataset):
    """One process's batch at each step: a function of seed, step and process, which is what makes resuming exact."""

    def __init__(self, task: Task, order: np.ndarray, seed: int, process: int) -> None:
        self.task, self.order, self.seed, self.process = task, order, seed, process

    def __getitem__(self, step: int) -> tuple[dict[str, Tensor], int]:
        rng = np.random.default_rng([self.seed, step, self.process])
        return self.task.batch(self.order[step].tolist(), rng), int(rng.integers(2**62))


class Run:
    """A recipe being trained in a folder. Building one picks up that folder's checkpoint."""

    def __init__(self, recipe: Recipe, task: Task, accelerator: Accelerator, folder: Path) -> None:
        self.recipe, self.task, self.accelerator = recipe, task, accelerator
        processes, schedule = accelerator.num_processes, recipe.schedule
        if schedule.batch % (processes * task.samples_per_example):
            raise UsageError(f"a batch of {schedule.batch} cannot be shared evenly among {processes} processes")
        order = draw_order(recipe.train, task.counts, schedule, schedule.batch // task.samples_per_example, recipe.seed)
        self._scheduled_steps = len(order)
        self.steps = min(len(order), schedule.end_at_step or len(order))
        process = accelerator.process_index
        self._batches = _Batches(task, order[:, process::processes], recipe.seed, process)

        task.objective.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimisers = build_optimisers(task.objective, schedule)
        self.average: Network = copy.deepcopy(task.network).eval()
        self._start = copy.deepcopy(self.average) if recipe.start_from else None
        self._checkpoint = folder / "checkpoint.pt"
        self._parts: dict[str, Stateful] = {"objective": task.objective, "average": self.average, **optimisers}
        self.step = resume(self._checkpoint, recipe, self._parts)
        if self.step > self.steps:
            raise UsageError(f"{self._checkpoint} is at step {self.step}, past end_at_step; give another output folder")
        self._objective, *self._optimisers = accelerator.prepare(task.objective, *optimisers.values())

    def network(self) -> Network:
        """The average, taken the recipe's `start_share` of the way back to where it started."""
        if self._start is None or not self.recipe.start_share:
            return self.average
        network = copy.deepcopy(self.average)
        _move_towards(network, self._start, self.recipe.start_share)
        return network

    def fit(self, stop_at_step: int | None = None, workers: int = 0, scored: bool = True) -> None:
        last = self.steps if stop_at_step is None else min(self.steps, stop_at_step)
        if self.step >= last:
            return
        with self.accelerator.local_main_process_first():
            self.task.load()
        scored &= self.accelerator.is_main_process and bool(self.recipe.tune or self._start)
        at_start = self._score(self._start, 0) if scored and self._start else {}
        saved_at, saved_step, recent = time.monotonic(), self.step, []
        for batch, seed in self._loader(last, workers):
            torch.manual_seed(seed)
            recent.append(self._learn(send_to_device(batch, self.accelerator.device)))
            if not self.accelerator.is_main_process:
                continue
            self.accelerator.log({f"loss/{name}": value for name, value in recent[-1].items()}, self.step)
            elapsed_s = time.monotonic() - saved_at
            if elapsed_s > _CHECKPOINT_EVERY_S or self.step == last:
                save_checkpoint(self._checkpoint, self.recipe, self.step, self._parts)
                speed = (self.step - saved_step) * self.recipe.schedule.batch / elapsed_s
                means = {name: float(np.mean([losses[name] for losses in recent])) for name in recent[0]}
                console.print(f"step {self.step}/{self.steps}: {_listed(means)}; {speed:.1f} images/s; saved")
                saved_at, saved_step, recent = time.monotonic(), self.step, []
            every = self.recipe.schedule.tune_every_steps
            if scored and (self.step == self.steps or (every and self.step % every == 0)):
                scores = self._score(self.network(), self.step)
                if self.step == self.steps:
                    _warn_if_worse(at_start, scores)

    def _score(self, network: Network, step: int) -> dict[str, float]:
        with torch.inference_mode():
            scores = self.task.tune(network)
        if scores:
            self.accelerator.log({f"tune/{name}": value for name, value in scores.items()}, step)
            console.print(f"{f'step {step}' if step else 'at the start'}, tuning data: {_listed(scores)}")
        return scores

    def _loader(self, last: int, workers: int) -> Iterator[tuple[dict[str, Tensor], int]]:
        loader = DataLoader(self._batches, batch_size=None, sampler=range(self.step, last), num_workers=workers)
        return track(loader, self.recipe.name, last - self.step) if self.accelerator.is_main_process else iter(loader)

    def _learn(self, batch: dict[str, Tensor]) -> dict[str, float]:
        schedule = self.recipe.schedule
        self._objective.train()
        if schedule.frozen_norms:
            freeze_norms(self._objective)
        with torch.autocast(self.accelerator.device.type, torch.bfloat16, schedule.bfloat16):
            losses = self._objective(batch)
        if not losses["total"].isfinite():
            raise PolypmeterError(f"the loss is not finite at step {self.step}; lower the recipe's rates")
        self.accelerator.backward(losses["total"])
        if schedule.clip_norm:
            self.accelerator.clip_grad_norm_(self._objective.parameters(), schedule.clip_norm)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak_lr"] * rate_share(self.step, self._scheduled_steps, schedule)
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        _move_towards(self.average, self.task.network, 1 / min(schedule.averaging_steps, 1 + self.step // 8))
        return {name: value.item() for name, value in losses.items()}


def freeze_norms(network: nn.Module) -> None:
    """Batch norms then keep the statistics of the data that they were trained on."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


def _move_towards(network: nn.Module, other: nn.Module, share: float) -> None:
    for own, others in zip(network.state_dict().values(), other.state_dict().values(), strict=True):
        own.lerp_(others, share) if own.is_floating_point() else own.copy_(others)


def _warn_if_worse(at_start: dict[str, float], at_end: dict[str, float]) -> None:
    worse = [
        f"{name} went from {before:.3f} to {at_end[name]:.3f}"
        for name, before in at_start.items()
        if (at_end[name] - before) * (1 if name.endswith(_LOWER_IS_BETTER) else -1) > _NOTICEABLE
    ]
    if worse:
        warn(f"warning: the model scores worse than the one it started from: {'; '.join(worse)}")


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in values.items())
