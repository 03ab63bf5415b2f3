"""result.json. docs/outputs.md describes the format."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from polypmeter.results import Analysis, Polyp, Size

RESULT_FORMAT = 1


def size_fields(size: Size | None, reason: str | None) -> dict[str, Any]:
    if size is None:
        return {"size": None, "reason": reason}
    return {
        "size": {
            "mm": size.mm,
            "low_mm": size.low_mm,
            "high_mm": size.high_mm,
            "lower_bound": size.lower_bound,
            "class": size.size_class,
            "scale_source": size.scale_source,
            "calibrated_on": size.calibrated_on,
            "class_chances": size.class_chances,
        }
    }


def write_result(analysis: Analysis, path: Path, version: str) -> None:
    result = {
        "format": RESULT_FORMAT,
        "complete": analysis.complete,
        "problem": analysis.problem,
        "source": asdict(analysis.source),
        "made_with": {"polypmeter": version} | asdict(analysis.settings),
        "polyps": [_polyp(polyp) for polyp in analysis.polyps],
    }
    path.write_text(json.dumps(result, allow_nan=False) + "\n", "utf-8")


def _polyp(polyp: Polyp) -> dict[str, Any]:
    frames = [
        {
            "index": seen.index,
            "time_s": round(seen.time_s, 3),
            "confidence": round(seen.confidence, 3),
            "polygons": [polygon.tolist() for polygon in seen.polygons],
        }
        for seen in polyp.frames
    ]
    return {
        "id": polyp.id,
        "first_s": round(polyp.first_s, 3),
        "last_s": round(polyp.last_s, 3),
        "confidence": polyp.confidence,
        **size_fields(polyp.size, polyp.reason),
        "best_frame": polyp.best.index,
        "frames": frames,
    }
