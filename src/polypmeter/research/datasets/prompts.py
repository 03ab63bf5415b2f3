"""A table of points on instruments, from which a model outlines them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from polypmeter.errors import InputError
from polypmeter.media.tables import read_table
from polypmeter.research.datasets.layouts import Example, by_name
from polypmeter.research.datasets.splits import Split

_POINTS = ("tip_x", "tip_y", "base_x", "base_y")


@dataclass(frozen=True, eq=False)
class Prompt:
    """`points_xy` (2, 2) lie on the sheath, in shares of the image's width and height. Without them, the image shows an
    instrument that has no good outline: it teaches nothing. Images that may not be parted share a `group`."""

    folder: str
    example: Example
    group: str
    points_xy: np.ndarray | None


def read_prompts(path: Path, data: Path) -> list[Prompt]:
    finder = cache(lambda folder: by_name(Split(folder=folder).examples(data)))
    prompts = []
    for row in read_table(path, "folder", "image", "group", *_POINTS):
        if (example := finder(row["folder"])(row["image"])) is None:
            raise InputError(path, f"it lists {row['image']!r}, which is not in {row['folder']}")
        cells = [row[column] for column in _POINTS]
        prompts.append(
            Prompt(row["folder"], example, row["group"], _points(path, example, cells) if any(cells) else None)
        )
    return prompts


def _points(path: Path, example: Example, cells: list[str]) -> np.ndarray:
    try:
        shares = np.array(cells, float)
    except ValueError:
        shares = np.array([np.nan])
    if not ((shares >= 0) & (shares <= 1)).all():
        raise InputError(path, f"the points of {example.name} must be four numbers from 0 to 1")
    return shares.reshape(2, 2)
