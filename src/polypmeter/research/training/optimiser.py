"""AdamW and Muon with a rate for each part of a network, and the warm-up and cosine schedule."""

import math
import re
from typing import Any

import torch
from torch import nn

from polypmeter.research.training.recipe import Schedule


def build_optimisers(objective: nn.Module, schedule: Schedule) -> dict[str, torch.optim.Optimizer]:
    """By their names in a checkpoint. Also freezes the blocks that the schedule names."""
    rates = _rates(objective, schedule)
    linear = [layer for name, layer in objective.named_modules() if _is_encoders_linear(name, layer)]
    by_muon = {layer.weight for layer in linear if schedule.muon}
    others = _groups({parameter: rate for parameter, rate in rates.items() if parameter not in by_muon})
    optimisers: dict[str, torch.optim.Optimizer] = {
        "optimiser": torch.optim.AdamW(others, weight_decay=schedule.weight_decay, fused=True)
    }
    if matrices := _groups({parameter: rate for parameter, rate in rates.items() if parameter in by_muon}):
        optimisers["muon"] = torch.optim.Muon(
            matrices, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"
        )
    return optimisers


def _is_encoders_linear(name: str, layer: nn.Module) -> bool:
    return name.startswith("network.encoder.") and isinstance(layer, nn.Linear)


def _groups(rates: dict[nn.Parameter, float]) -> list[dict[str, Any]]:
    """Each keeps its full rate as `peak_lr`."""
    return [
        {"params": [parameter for parameter, own in rates.items() if own == rate], "lr": rate, "peak_lr": rate}
        for rate in dict.fromkeys(rates.values())
    ]


def _rates(objective: nn.Module, schedule: Schedule) -> dict[nn.Parameter, float]:
    levels = {name: _trunk_level(name) for name, _ in objective.named_parameters()}
    deepest = max((level for level in levels.values() if level is not None), default=0)
    rates = {}
    for name, parameter in objective.named_parameters():
        level, rate = levels[name], schedule.rate
        if level is not None and schedule.frozen_blocks and level <= schedule.frozen_blocks:
            parameter.requires_grad_(False)
            continue
        if level is not None:
            rate = (schedule.encoder_rate or rate) * schedule.layer_decay ** (deepest - level)
        elif name.startswith("uncertainty."):
            rate = schedule.uncertainty_rate or rate
        elif name.startswith("network.encoder.") and not deepest:  # The layers around a DINOv2 trunk are new.
            rate = schedule.encoder_rate or rate
        rates[parameter] = rate
    return rates


def rate_share(step: int, steps: int, schedule: Schedule) -> float:
    """The share of the peak rate at a 0-based step."""
    warmup = round(schedule.warmup_share * steps)
    if step < warmup:
        return (step + 1) / warmup
    cosine = (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
    return schedule.final_rate_share + (1 - schedule.final_rate_share) * cosine


def _trunk_level(name: str) -> int | None:
    """0 for DINOv2's embeddings, n for its n-th block, None for anything else."""
    match = re.match(r"network\.encoder\.trunk\.(?:blocks\.(\d+))?", name)
    return None if match is None else int(match[1] or -1) + 1
