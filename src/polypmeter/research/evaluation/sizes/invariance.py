"""How far the learned size moves when the picture changes and the polyp does not. It needs no true sizes."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from polypmeter.detection.field_of_view import find_view
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import resize, resize_mask
from polypmeter.pipeline.outlining import Given, OutlinedFrame
from polypmeter.progress import track
from polypmeter.reports.csv_files import Row
from polypmeter.research.datasets.layouts import Example
from polypmeter.results import Frame
from polypmeter.tracking.keyframes import Keyframe

Labelled = tuple[np.ndarray, np.ndarray]
_ZOOM = 1.4
_FEWEST_FRAMES = 6


def _gained(*gains: float) -> Callable[[np.ndarray, np.ndarray], Labelled]:
    return lambda rgb, mask: (cv2.transform(rgb, np.diag(gains)), mask)


def _sharpened(rgb: np.ndarray, mask: np.ndarray) -> Labelled:
    return cv2.addWeighted(rgb, 2, cv2.GaussianBlur(rgb, (0, 0), len(rgb) / 250), -1, 0), mask


def _magnified(rgb: np.ndarray, mask: np.ndarray) -> Labelled:
    """About the polyp, within the view's box."""
    view = find_view(rgb)
    rgb, mask, shape = view.cut_out(rgb), view.crop(mask), np.array([view.height, view.width])
    window = np.rint(shape / _ZOOM).astype(int)
    top, left = np.rint(np.argwhere(mask).mean(0) - window / 2).astype(int).clip(0, shape - window)
    part = np.s_[top : top + window[0], left : left + window[1]]
    return resize(rgb[part], view.width, view.height), resize_mask(mask[part], view.width, view.height)


CHANGES = {
    "darker, to 0.6": _gained(0.6, 0.6, 0.6),
    "warmer": _gained(1.1, 1, 0.85),
    "cooler": _gained(0.85, 1, 1.15),
    "sharpened": _sharpened,
    f"magnified {_ZOOM} times": _magnified,
}


def lone_keyframe(segmenter: Segmenter, rgb: np.ndarray, mask: np.ndarray) -> Keyframe | None:
    """With its labelled outline, if the image shows one polyp that is whole and can be sized."""
    if not mask.any():
        return None
    keyframes = OutlinedFrame(segmenter, Frame(0, 0.0, rgb), find_view(rgb), Given(mask=mask)).keyframes()
    usable = [keyframe for keyframe in keyframes if not keyframe.grade.is_tiny]
    return usable[0] if len(usable) == 1 and not (usable[0].flaw or usable[0].grade.is_cut) else None


def invariance_rows(
    examples: Sequence[Example], segmenter: Segmenter, size_mm: Callable[[Keyframe], float]
) -> list[Row]:
    """Changes are shares of the smaller size. A video counts once; near and far are the thirds of its frames in which
    the polyp looks largest and smallest. `width_change` is that of the outline's width, for comparison."""
    ratios: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for group in track(_polyps(examples), "Changing pictures"):
        seen = [(example, one) for example in group if (one := lone_keyframe(segmenter, *example.read()))]
        if not seen:
            continue
        example, plain = seen[len(seen) // 2]
        for name, change in CHANGES.items():
            if changed := lone_keyframe(segmenter, *change(*example.read())):
                ratios[name].append((size_mm(changed) / size_mm(plain), _width(changed) / _width(plain)))
        if len(seen) >= _FEWEST_FRAMES:
            by_width = np.array(sorted((_width(one), size_mm(one)) for _, one in seen))
            far, _, near = (np.median(third, axis=0) for third in np.array_split(by_width, 3))
            ratios["near against far"].append((near[1] / far[1], near[0] / far[0]))
    return [_row(name, np.log(found)) for name, found in ratios.items()]


def _polyps(examples: Sequence[Example]) -> list[list[Example]]:
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        groups[example.video or example.name].append(example)
    return list(groups.values())


def _width(keyframe: Keyframe) -> float:
    mask = keyframe.head()
    return float(np.sqrt(np.count_nonzero(mask))) / len(mask)


def _row(change: str, logs: np.ndarray) -> Row:
    size_change, width_change = np.expm1(np.median(np.abs(logs), axis=0)).tolist()
    return {"change": change, "polyps": len(logs), "size_change": size_change, "width_change": width_change}
