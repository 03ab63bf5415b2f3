"""Outlines of instruments in real images, model-labelled by SAM 2.1 from two points each."""

import hashlib
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch

from polypmeter.media.masks import from_polygons, read_mask, resize, to_polygons
from polypmeter.media.stills import write_image
from polypmeter.research.networks.normalise import ImageNetNormalise
from polypmeter.research.training.teachers import to_tensor
from polypmeter.research.training.weights import hub_folder

_INPUT_PX = 512  # Half of SAM's own, at a quarter of the cost. Few of the images are larger.
_LARGEST_SHARE = 0.12
_WIRE_SHARE = 0.035  # Of the height.


class Labeller:
    """Each image passes through it once. Its mask is cached, beside a picture to check it by."""

    def __init__(self, name: str, cache: Path) -> None:
        self._name, self._cache = name, cache / "instrument-labels"

    def mask(self, rgb: np.ndarray, points_xy: np.ndarray) -> np.ndarray:
        digest = hashlib.sha256(self._name.encode() + rgb.tobytes() + points_xy.tobytes()).hexdigest()[:24]
        if not (path := self._cache / f"{digest}.png").exists():
            polygons = sorted(to_polygons(self._outlined(rgb, points_xy)), key=cv2.contourArea)[-1:]
            write_image(path.with_suffix(".jpg"), cv2.polylines(rgb.copy(), polygons, True, (0, 255, 0)))
            write_image(path, from_polygons(polygons, rgb.shape))
        return read_mask(path)

    @cached_property
    def _network(self) -> torch.nn.Module:
        from transformers import Sam2Config, Sam2Model

        folder = hub_folder(self._name)
        config = Sam2Config.from_pretrained(folder)
        config.prompt_encoder_config.image_size = _INPUT_PX
        config.vision_config.backbone_feature_sizes = [[_INPUT_PX // stride] * 2 for stride in (4, 8, 16)]
        return Sam2Model.from_pretrained(folder, config=config).eval()

    def _outlined(self, rgb: np.ndarray, points_xy: np.ndarray) -> np.ndarray:
        """Of SAM's three answers, the one that it trusts most, unless that is too large for a sheath."""
        with torch.inference_mode():
            answer = self._network(
                pixel_values=ImageNetNormalise()(to_tensor([resize(rgb, _INPUT_PX, _INPUT_PX)])),
                input_points=torch.tensor(points_xy * _INPUT_PX, dtype=torch.float32)[None, None],
                input_labels=torch.ones(1, 1, len(points_xy), dtype=torch.long),
            )
        logits, scores = answer.pred_masks[0, 0].numpy(), answer.iou_scores[0, 0].numpy()
        best = np.argmax(scores - ((logits > 0).mean((1, 2)) > _LARGEST_SHARE))
        mask = (resize(logits[best], rgb.shape[1], rgb.shape[0]) > 0).astype(np.uint8)
        wider_than_wire = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(_WIRE_SHARE * len(rgb)) | 1,) * 2)
        return cv2.morphologyEx(mask, cv2.MORPH_OPEN, wider_than_wire)
