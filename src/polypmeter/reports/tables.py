"""polyps.csv, a row a polyp, and procedures.csv, a row an input."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from polypmeter.results import Analysis

TABLE_FORMAT = 1
_CHANCE_COLUMNS = ("chance_to_5", "chance_6_to_9", "chance_10_to_19", "chance_from_20")
POLYP_COLUMNS = (
    "recording",
    "polyp",
    "first_s",
    "last_s",
    "confidence",
    "size_mm",
    "low_mm",
    "high_mm",
    "lower_bound",
    "size_class",
    "scale_source",
    "calibrated_on",
    *_CHANCE_COLUMNS,
    "reason",
    "format",
)
PROCEDURE_COLUMNS = (
    "recording",
    "status",
    "polyps",
    "largest_mm",
    "largest_is_lower_bound",
    "duration_s",
    "problem",
    "format",
)
Row = dict[str, object]


class Tables:
    """Both files are whole after every recording, so an interrupted batch loses none that it finished."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._polyps: list[Row] = []
        self._procedures: list[Row] = []

    def add(self, name: str, analysis: Analysis) -> None:
        for polyp in analysis.polyps:
            row: Row = {"recording": name, "polyp": polyp.id, "confidence": polyp.confidence, "reason": polyp.reason}
            row |= {"first_s": round(polyp.first_s, 3), "last_s": round(polyp.last_s, 3)}
            if size := polyp.size:
                row |= {"size_mm": size.mm, "low_mm": size.low_mm, "high_mm": size.high_mm}
                row |= {"lower_bound": size.lower_bound, "size_class": size.size_class}
                row |= {"scale_source": size.scale_source, "calibrated_on": size.calibrated_on}
                if chances := size.class_chances:
                    row |= dict(zip(_CHANCE_COLUMNS, chances.values(), strict=True))
            self._polyps.append(row)
        row = {"recording": name, "status": "complete" if analysis.complete else "incomplete"}
        row |= {"polyps": len(analysis.polyps), "duration_s": analysis.source.duration_s, "problem": analysis.problem}
        if sizes := [polyp.size for polyp in analysis.polyps if polyp.size]:
            # Any polyp that was cut or not sized may be the largest.
            open_ended = len(sizes) < len(analysis.polyps) or any(size.lower_bound for size in sizes)
            row |= {"largest_mm": max(size.mm for size in sizes), "largest_is_lower_bound": open_ended}
        self._add_procedure(row)

    def add_failure(self, name: str, cause: str) -> None:
        self._add_procedure({"recording": name, "status": "failed", "problem": cause})

    def _add_procedure(self, row: Row) -> None:
        self._procedures.append(row)
        files = ("polyps.csv", POLYP_COLUMNS, self._polyps), ("procedures.csv", PROCEDURE_COLUMNS, self._procedures)
        for name, columns, rows in files:
            write_csv(self._folder / name, columns, (row | {"format": TABLE_FORMAT} for row in rows))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet would run a file name such as "=1+1" as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
