"""Where a model runs: ONNX Runtime on the CPU, CUDA or Core ML, or OpenVINO."""

import contextlib
import io
import logging
import multiprocessing
import shutil
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import Protocol

import numpy as np
import onnxruntime

from polypmeter.errors import UsageError, require_extra
from polypmeter.runtime.dequantising import dequantised

DEVICES = ("auto", "cpu", "cuda", "coreml", "openvino")
_CPU = "CPUExecutionProvider"
_PROVIDERS = {"cpu": _CPU, "cuda": "CUDAExecutionProvider", "coreml": "CoreMLExecutionProvider"}
_REMEDIES = {
    "cuda": "it needs an NVIDIA GPU, and 'onnxruntime-gpu[cuda,cudnn]' in place of onnxruntime",
    "coreml": "it needs macOS",
}


class Session(Protocol):
    def run(self, outputs: Sequence[str], inputs: Mapping[str, np.ndarray], /) -> Sequence[np.ndarray]: ...


def devices_at_hand() -> list[str]:
    """Those whose software is installed. A GPU may still be missing."""
    providers = onnxruntime.get_available_providers()
    names = [name for name, provider in _PROVIDERS.items() if provider in providers]
    return [*names, "openvino"] if find_spec("openvino") else names


def open_session(model: bytes, device: str, threads: int) -> tuple[Session, str]:
    """Returns the device that it runs on. `auto` is CUDA where that works, and else the CPU; any other name is that
    or an error. Whoever has a GPU that is not used is told why."""
    if device not in DEVICES:
        raise UsageError(f"{device}: no such device; give {', '.join(DEVICES)}")
    wanted = device
    if device == "auto":
        wanted = "cuda" if "cuda" in devices_at_hand() or shutil.which("nvidia-smi") else "cpu"
    if wanted == "cpu":
        return _onnx_session(model, "cpu", threads), "cpu"
    try:
        if wanted == "openvino":
            return OpenVinoSession(dequantised(model), threads), wanted
        return _onnx_session(model, wanted, threads), wanted
    except Exception as error:  # The runtimes' errors share no narrower base.
        cause = " ".join(str(error).split())
    session = _onnx_session(model, "cpu", threads)  # If this fails too, the file is at fault.
    if device != "auto":
        raise UsageError(f"the device {device} is not available: {cause}")
    if not (multiprocessing.parent_process() and cause == _REMEDIES["cuda"]):  # The parent has said that.
        _warn_once(f"CUDA is not used, so the CPU is: {cause}")
    return session, "cpu"


def _onnx_session(model: bytes, device: str, threads: int) -> onnxruntime.InferenceSession:
    if device not in devices_at_hand():
        raise RuntimeError(_REMEDIES[device])
    complaints = _preload_cuda() if device == "cuda" else ""
    options = session_options(threads)
    # Idle threads would otherwise spin on the cores that decoding and tracking need between two frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = list(dict.fromkeys([_PROVIDERS[device], _CPU]))
    graph = dequantised(model) if device == "cuda" else model
    session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=0)
    if providers[0] not in session.get_providers():  # ONNX Runtime drops a provider whose libraries do not load.
        raise RuntimeError(f"{_REMEDIES[device]}. {complaints}")
    session.disable_fallback()  # Older ones know no `enable_fallback`.
    session._model_bytes = None  # It keeps this copy of the file only to fall back with.
    return session


@cache
def _preload_cuda() -> str:
    """Finds the libraries that pip installed. Returns what it would have printed among our results."""
    with contextlib.redirect_stdout(io.StringIO()) as said:
        onnxruntime.preload_dlls()
    return said.getvalue()


@cache
def _warn_once(words: str) -> None:
    logging.getLogger(__name__).warning("polypmeter: warning: %s", words)


def session_options(threads: int) -> onnxruntime.SessionOptions:
    onnxruntime.disable_telemetry_events()  # For callers who imported ONNX Runtime before polypmeter.
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, threads
    return options


def import_openvino() -> ModuleType:
    require_extra("openvino", "OpenVINO", "openvino")
    # Importing OpenVINO reports to its makers, unless this package is missing. The opt-out that they offer is a file
    # in the user's home, which is not ours to write.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


class OpenVinoSession:
    """On the CPU, in float32 where the graph is: by default it would take bfloat16 on processors that have it."""

    def __init__(self, model: bytes | str, threads: int) -> None:
        core = import_openvino().Core()
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_HYPER_THREADING": True}
        if threads == 1:  # OpenVINO 2026.5 crashes as it fuses MPSE's attention for a single thread.
            settings["SNIPPETS_MODE"] = "DISABLE"
        self._model = core.compile_model(core.read_model(model), "CPU", settings | {"ENABLE_CPU_PINNING": False})
        self._lock = threading.Lock()

    def run(self, outputs: Sequence[str], inputs: Mapping[str, np.ndarray], /) -> Sequence[np.ndarray]:
        with self._lock:
            results = self._model(dict(inputs))
        return [results[name] for name in outputs]
