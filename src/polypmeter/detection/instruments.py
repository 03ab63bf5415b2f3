"""The instrument model: where a sheath or a shaft is. It is a model of its own, so it serves every segmenter."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.outputs import Region
from polypmeter.detection.segmenter import enlarged_mask
from polypmeter.media.masks import from_polygons, network_input, resize, to_polygons
from polypmeter.runtime.model_file import open_model
from polypmeter.runtime.records import InstrumentRecord

SMALLEST_SHARE = 0.002
_EDGE_SHARE = 0.08
_LEAST_LEFT_SHARE = 0.3


class InstrumentFinder:
    """It is small, so it runs on the CPU whatever the segmenter's device is."""

    def __init__(self, thread_count: int | None = None) -> None:
        self._model = open_model("instruments", InstrumentRecord, "cpu", thread_count)

    def mask(self, view_rgb: np.ndarray, view: FieldOfView) -> np.ndarray | None:
        """Of the view's box. A channel holds one instrument, and that comes in from the edge."""
        record = self._model.record
        rgb = network_input(resize(view_rgb, record.input_px, record.input_px))
        probability = self._model.session.run(["probability"], {"rgb": rgb})[0][0, 0]
        _, labels, stats, _ = cv2.connectedComponentsWithStats((probability > record.threshold).astype(np.uint8))
        areas = stats[1:, cv2.CC_STAT_AREA]
        if areas.max(initial=0) < SMALLEST_SHARE * labels.size:
            return None
        inside = labels == 1 + areas.argmax()
        if probability[inside].mean() < record.min_confidence:
            return None
        mask = enlarged_mask(probability, inside | (labels == 0), view, record.threshold)
        return mask if view.edge_distance_px[mask].min(initial=view.height) < _EDGE_SHARE * view.height else None


def without_instrument(regions: Sequence[Region], instrument: np.ndarray | None) -> list[Region]:
    """Of each, the largest part that is left. One that was mostly instrument is no polyp."""
    if instrument is None:
        return list(regions)
    kept = []
    for region in regions:
        whole = from_polygons([region.polygon], instrument.shape)
        left = whole & ~instrument
        if np.count_nonzero(left) == np.count_nonzero(whole):
            kept.append(region)
        elif np.count_nonzero(left) >= _LEAST_LEFT_SHARE * np.count_nonzero(whole):
            kept.append(replace(region, polygon=max(to_polygons(left), key=cv2.contourArea)))
    return kept
