"""Frozen teachers. What one says of a whole image is cached on disk."""

import hashlib
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polypmeter.errors import UsageError
from polypmeter.media.masks import resize
from polypmeter.research.networks.depthpolyp import DepthPolyp
from polypmeter.research.networks.normalise import ImageNetNormalise
from polypmeter.research.training.locations import missing, model_file, weights_path
from polypmeter.research.training.weights import hub_folder, load_weights

TeacherTargets = dict[str, np.ndarray]
_DEPTH_ANYTHING_PX = 518


def to_tensor(images: Sequence[np.ndarray]) -> Tensor:
    """RGB uint8 images (H, W, 3) to (B, 3, H, W) in [0, 1], channels last in memory."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255


class Teacher:
    """A bundled model, our own model or weights file, or Depth Anything V2 by name or folder.

    Its targets hold `inverse_depth` (h, w). Our own networks add `probability` (h, w) and `features` (C, h', w').
    """

    def __init__(self, name: str, cache: Path, device: torch.device) -> None:
        self.is_ours = bool(model_file(name)) or Path(name).suffix in (".safetensors", ".pth")
        self._path = weights_path(name) if self.is_ours else hub_folder(name)
        if not self._path.exists():
            raise missing(self._path, "teacher")
        digest = hashlib.sha256()
        for file in [self._path] if self.is_ours else sorted(self._path.glob("*.*")):
            digest.update(file.read_bytes())
        self._cache, self._device = cache / digest.hexdigest()[:16], device

    def targets(self, rgb: np.ndarray) -> TeacherTargets:
        path = self._cache / f"{hashlib.sha256(rgb.tobytes()).hexdigest()[:24]}.npz"
        if not path.exists():
            with torch.inference_mode():
                outputs = self._run_ours(rgb) if self.is_ours else self._run_depth_anything(rgb)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{uuid.uuid4().hex}.partial.npz")
            np.savez(partial, allow_pickle=False, **{name: x.half().cpu().numpy() for name, x in outputs.items()})
            partial.replace(path)
        with np.load(path) as stored:
            return dict(stored)

    @torch.no_grad()
    def tokens(self, rgb: Tensor) -> Tensor:
        """Our own encoder's last map of a batch, at the nearest size that it takes. They are not cached."""
        network, _ = self._ours
        multiple_px = network.config.multiple_px
        side_px = round(rgb.shape[-1] / multiple_px) * multiple_px
        return network.encoder(functional.interpolate(rgb, side_px, mode="bilinear"))[-1].float()

    @property
    def token_channels(self) -> int:
        network, _ = self._ours
        return network.encoder.channels[-1]

    @cached_property
    def _ours(self) -> tuple[DepthPolyp, int]:
        network, input_px = load_weights(self._path)
        if not isinstance(network, DepthPolyp):
            raise UsageError(f"{self._path}: a size model cannot teach depth")
        return network.to(self._device), input_px

    @cached_property
    def _depth_anything(self) -> torch.nn.Module:
        from transformers import DepthAnythingForDepthEstimation

        return DepthAnythingForDepthEstimation.from_pretrained(self._path).eval().to(self._device)

    def _run_ours(self, rgb: np.ndarray) -> dict[str, Tensor]:
        network, input_px = self._ours
        features = network.encoder(to_tensor([resize(rgb, input_px, input_px)]).to(self._device))
        probability, inverse_depth = network.logits(features).sigmoid()[0]
        return {"inverse_depth": inverse_depth, "probability": probability, "features": features[-1][0]}

    def _run_depth_anything(self, rgb: np.ndarray) -> dict[str, Tensor]:
        pixels = ImageNetNormalise()(to_tensor([resize(rgb, _DEPTH_ANYTHING_PX, _DEPTH_ANYTHING_PX)]))
        depth = self._depth_anything(pixel_values=pixels.to(self._device)).predicted_depth
        return {"inverse_depth": functional.avg_pool2d(depth, 2)[0]}
