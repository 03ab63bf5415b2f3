"""Size labels: millimetres, or Kvasir-VQA's classes."""

import math
from dataclasses import dataclass
from pathlib import Path

from polypmeter.datasets.tables import read_table
from polypmeter.errors import InputError

# The open ends of the first and last class are closed at sizes that few polyps pass.
_CLASSES_MM = {"<5mm": (2.0, 5.0), "5-10mm": (5.0, 10.5), "11-20mm": (10.5, 20.5), ">20mm": (20.5, 35.0)}


@dataclass(frozen=True)
class SizeLabel:
    """The range that the true size lies in; one point if it was measured."""

    low_mm: float
    high_mm: float

    @property
    def middle_mm(self) -> float:
        return math.sqrt(self.low_mm * self.high_mm)


def read_size_labels(path: Path) -> dict[str, SizeLabel]:
    """By image name, from a table with `image` and `size_mm` or `size_class`. Rows without a size are passed over,
    as are images with several."""
    labels: dict[str, list[SizeLabel]] = {}
    for row in read_table(path, "image", ("size_mm", "size_class")):
        text = (row.get("size_mm") or row.get("size_class") or "").casefold().replace(" ", "")
        if not text:
            continue
        try:
            low_mm, high_mm = _CLASSES_MM.get(text) or 2 * (float(text.removesuffix("mm").replace(",", ".")),)
            if not 0 < low_mm < math.inf:
                raise ValueError
        except ValueError:
            known = ", ".join(_CLASSES_MM)
            raise InputError(
                path, f"{row['image']} has the size {text!r}; give millimetres, or one of {known}"
            ) from None
        labels.setdefault(row["image"], []).append(SizeLabel(low_mm, high_mm))
    return {name: found[0] for name, found in labels.items() if len(set(found)) == 1}
