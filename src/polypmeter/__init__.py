"""Find, outline and size polyps in colonoscopy video. For research, not a medical device.

The names in `__all__` are the public interface; everything in the subpackages may change.
"""

import importlib
import os
from typing import TYPE_CHECKING

from polypmeter.errors import InputError, PolypmeterError, UsageError

# ONNX Runtime reads this once, when it is imported, and reports to its makers otherwise.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from polypmeter.pipeline.analyzer import Analyzer
    from polypmeter.pipeline.recordings import analyze
    from polypmeter.pipeline.stills import measure, segment
    from polypmeter.results import Analysis, Detection, Measurement, Polyp, Segmentation, Size

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "Analyzer",
    "Detection",
    "InputError",
    "Measurement",
    "Polyp",
    "PolypmeterError",
    "Segmentation",
    "Size",
    "UsageError",
    "analyze",
    "measure",
    "segment",
]

_PIPELINE = {"Analyzer": "analyzer", "analyze": "recordings", "measure": "stills", "segment": "stills"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `polypmeter --help` does not wait for OpenCV and ONNX Runtime."""
    if name not in __all__:
        raise AttributeError(f"module 'polypmeter' has no attribute {name!r}")
    module = f"pipeline.{_PIPELINE[name]}" if name in _PIPELINE else "results"
    return getattr(importlib.import_module(f"polypmeter.{module}"), name)
