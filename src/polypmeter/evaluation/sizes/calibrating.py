"""A hospital's correction, from the output of `analyze` and a table of measured sizes."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polypmeter.datasets.size_labels import VIDEO_COLUMNS, LabelledRow, read_size_labels
from polypmeter.errors import InputError
from polypmeter.media.names import Names
from polypmeter.reports.csv_files import Row
from polypmeter.results import ScaleSource
from polypmeter.runtime.records import Correction
from polypmeter.sizing.calibration import Calibration
from polypmeter.sizing.conformal import FEWEST_POLYPS, fit_correction
from polypmeter.store.schema import RESULT_FORMAT

_FOLDS = 10
_FEWEST_TO_FIT = 3


@dataclass(frozen=True)
class _Pair:
    recording: str
    true_mm: float
    mm: float
    low_mm: float
    high_mm: float


@dataclass(frozen=True)
class Fitted:
    """`rows` has the errors before and after, by scale source. `notes` says what was left out, and why."""

    calibration: Calibration
    rows: list[Row]
    notes: list[str]


def fit_calibration(out: Path, table: Path, name: str) -> Fitted:
    pairs, size_model_id, notes = _pair(out, table)
    corrections: dict[ScaleSource, Correction] = {}
    rows: list[Row] = []
    for source, found in pairs.items():
        if len(found) < FEWEST_POLYPS:
            notes.append(f"{source} sizes stay as they are: {len(found)} polyps, and {FEWEST_POLYPS} are needed")
            continue
        corrections[source] = _fit(found, f"{name} ({len(found)} measured polyps)")
        head: Row = {"scale_source": source, "polyps": len(found)}
        rows.append(head | {"sizes": "before"} | _errors(found))
        rows.append(head | {"sizes": "after, cross-validated"} | _errors(_cross_validated(found)))
    if not corrections:
        most = max(map(len, pairs.values()), default=0)
        cause = f"{most} measured polyps have a two-sided size from one scale source, and a 90% interval needs"
        raise InputError(table, f"{cause} {FEWEST_POLYPS}; measure {FEWEST_POLYPS - most} more")
    return Fitted(Calibration(size_model_id=size_model_id, corrections=corrections), rows, notes)


def _fit(pairs: list[_Pair], name: str) -> Correction:
    estimates_mm, truths_mm = np.transpose([(pair.mm, pair.true_mm) for pair in pairs])
    return fit_correction(estimates_mm, truths_mm, range(len(pairs)), name, rescale=True)


def _cross_validated(pairs: list[_Pair]) -> list[_Pair]:
    """Each polyp as corrected without its recording; or without itself, where a few recordings hold them all."""
    folds = np.unique([pair.recording for pair in pairs], return_inverse=True)[1] % _FOLDS
    if len(pairs) - np.bincount(folds).max() < _FEWEST_TO_FIT:
        folds = np.arange(len(pairs)) % _FOLDS
    corrected = []
    for fold in np.unique(folds):
        line = _fit([pairs[i] for i in np.flatnonzero(folds != fold)], "")
        for pair in (pairs[i] for i in np.flatnonzero(folds == fold)):
            mm = line.apply(pair.mm)
            corrected.append(_Pair(pair.recording, pair.true_mm, mm, mm * line.low_factor, mm * line.high_factor))
    return corrected


def _errors(pairs: list[_Pair]) -> Row:
    truth, size, low, high = np.transpose([(pair.true_mm, pair.mm, pair.low_mm, pair.high_mm) for pair in pairs])
    return {
        "mae_mm": float(abs(size - truth).mean()),
        "bias_mm": float((size - truth).mean()),
        "coverage": float(((low <= truth) & (truth <= high)).mean()),
        "median_width_mm": float(np.median(high - low)),
    }


def _pair(out: Path, table: Path) -> tuple[dict[ScaleSource, list[_Pair]], str, list[str]]:
    files = {path.parent.relative_to(out).as_posix(): path for path in sorted(out.rglob("result.json"))}
    if not files:
        raise InputError(out, "it holds no result.json; give the output folder of `polypmeter analyze`")
    names, pairs, notes, models = Names(files, table), defaultdict(list), [], set()
    measured: dict[tuple[str, int], float] = {}
    rows = read_size_labels(table, VIDEO_COLUMNS)
    if {"size_mm", "scale_source"} <= rows[0].cells.keys() and not {"measured_mm", "true_mm"} & rows[0].cells.keys():
        raise InputError(table, "its size_mm holds polypmeter's own sizes; add the measured ones as measured_mm")
    for row in rows:
        if not row.label.is_measured:
            raise InputError(table, f"{row.name} has a class, and calibration needs millimetres")
        if (recording := names.find(row.name)) is None:
            notes.append(f"{row.name} is left out: {out} has no result for it")
            continue
        model, polyps = _read(files[recording])
        models.add(model)
        polyp = _meant(row, polyps, table)
        size = polyp and polyp["size"]
        if not polyp or not size or size["lower_bound"]:
            why = "no polyp was found" if not polyp else "its size is a lower bound" if size else "it was not sized"
            notes.append(f"{row.name} is left out: {why}")
        elif (recording, polyp["id"]) not in measured:
            measured[recording, polyp["id"]] = true_mm = row.label.low_mm
            pairs[size["scale_source"]].append(_Pair(recording, true_mm, size["mm"], size["low_mm"], size["high_mm"]))
        elif measured[recording, polyp["id"]] != row.label.low_mm:
            raise InputError(table, f"polyp {polyp['id']} of {row.name} has two sizes")
    if len(models) > 1:
        raise InputError(out, "its results come from several size models; analyse them all again with one")
    return pairs, min(models, default=""), notes


def _read(path: Path) -> tuple[str, list[dict[str, Any]]]:
    try:
        result = json.loads(path.read_bytes())
        if result["format"] > RESULT_FORMAT:
            raise InputError(path, f"result format {result['format']} is newer than this release reads; upgrade it")
        if result["made_with"]["calibration"]:
            raise InputError(path, "its sizes are corrected already; analyse again without --calibration")
        return result["made_with"]["size_model_id"], result["polyps"]
    except (ValueError, KeyError, TypeError):
        raise InputError(path, "not a result that `polypmeter analyze` wrote") from None


def _meant(row: LabelledRow, polyps: list[dict[str, Any]], table: Path) -> dict[str, Any] | None:
    number = row.cells.get("polyp", "").removesuffix(".0")
    if not number and len(polyps) > 1:
        raise InputError(table, f"{row.name} has {len(polyps)} polyps; say which was measured in a column `polyp`")
    meant = [polyp for polyp in polyps if not number or str(polyp["id"]) == number]
    if polyps and not meant:
        raise InputError(table, f"{row.name} has no polyp {number}; number them as polyps.csv does")
    return meant[0] if meant else None
