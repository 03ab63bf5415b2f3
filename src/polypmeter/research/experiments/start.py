"""A MiT-B0 for every arm to start from, where ImageNet's cannot be had. It sees no mask, depth or degradation."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn

from polypmeter.errors import UsageError
from polypmeter.research.networks.depthpolyp import DepthPolyp, DepthPolypConfig
from polypmeter.research.training.imitation import Imitation
from polypmeter.research.training.recipe import Augment, Schedule, SegmentationLoss, SegmentationRecipe
from polypmeter.research.training.segmentation import SegmentationTask
from polypmeter.research.training.teachers import Teacher
from polypmeter.research.training.train import TEACHER_CACHE, fit
from polypmeter.research.training.weights import hub_folder, initialise, save_weights

_TEACHER_PX = 224


class _Objective(nn.Module):
    def __init__(self, network: DepthPolyp, teacher_channels: int) -> None:
        super().__init__()
        self.network, self.adapters = network, Imitation(network.encoder.channels, teacher_channels)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.network.encoder(batch["rgb"])
        with torch.autocast(batch["rgb"].device.type, enabled=False):
            features = [feature.float() for feature in features]
            return {"total": self.adapters(features, batch["features"], batch["maps"])}


def distilled(base: SegmentationRecipe, dinov2: str, steps: int, data: Path, folder: Path, device: str) -> nn.Module:
    """The encoder, after it imitated plain DINOv2's last tokens on the recipe's training images."""
    teacher_file = folder / "dinov2.safetensors"
    schedule = base.schedule.model_dump(include={"batch", "bfloat16"})
    recipe = SegmentationRecipe(
        task="segmentation",
        name="start",
        seed=base.seed,
        pretrained=dinov2,
        teacher=teacher_file.name,
        train=base.train,
        input_px=base.input_px,
        schedule=Schedule(steps=steps, rate=1e-3, weight_decay=0.05, warmup_share=0.05, clip_norm=2, **schedule),
        augment=Augment(turn=True, zoom=(0.9, 1.6)),
        loss=SegmentationLoss(teacher_features=1),
    )
    shape = _shape(dinov2)
    if not (folder / "checkpoint.pt").exists() or not teacher_file.exists():
        torch.manual_seed(0)
        plain = DepthPolyp(shape)
        initialise(plain, None, dinov2)
        folder.mkdir(parents=True, exist_ok=True)
        save_weights(plain, teacher_file, _TEACHER_PX, (), "DINOv2's")

    def task(on: torch.device) -> SegmentationTask:
        network = DepthPolyp()
        made = SegmentationTask(recipe, data, Teacher(str(teacher_file), folder.parent / TEACHER_CACHE, on), network)
        made.objective = _Objective(network, shape.token_width)
        return made

    _, network = fit(recipe, task, folder, device)
    assert network is not None
    return network.encoder


def _shape(dinov2: str) -> DepthPolypConfig:
    try:
        config = json.loads((hub_folder(dinov2) / "config.json").read_bytes())
        return DepthPolypConfig(encoder="dinov2", blocks=config["num_hidden_layers"], token_width=config["hidden_size"])
    except (FileNotFoundError, KeyError, json.JSONDecodeError):
        raise UsageError(f"{dinov2}: it has no config.json of a DINOv2 model") from None
