"""Where a model runs: ONNX Runtime on the CPU, CUDA or Core ML, or OpenVINO."""

import sys
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from types import ModuleType
from typing import Protocol

import numpy as np
import onnxruntime

from polypmeter.errors import UsageError, require_extra

DEVICES = ("auto", "cpu", "cuda", "coreml", "openvino")
_CPU = "CPUExecutionProvider"
_PROVIDERS = {"cpu": _CPU, "cuda": "CUDAExecutionProvider", "coreml": "CoreMLExecutionProvider"}
_REMEDIES = {"cuda": "it needs an NVIDIA GPU, and onnxruntime-gpu in place of onnxruntime", "coreml": "it needs macOS"}
# CUDA has few or none of these operators, so such a graph would go back and forth between the GPU and the CPU.
_INT8_OPERATORS = (
    *("DynamicQuantizeLinear", "DynamicQuantizeMatMul", "MatMulInteger", "MatMulIntegerToFloat", "ConvInteger"),
    *("QuantizeLinear", "QLinearConv", "QLinearMatMul"),
)
_OPERATOR_FIELD = b"\x22"  # How protobuf starts a node's op_type, before its length.


class Session(Protocol):
    def run(self, outputs: Sequence[str], inputs: Mapping[str, np.ndarray], /) -> Sequence[np.ndarray]: ...


def devices_at_hand() -> list[str]:
    """Those whose software is installed. A GPU may still be missing."""
    providers = onnxruntime.get_available_providers()
    names = [name for name, provider in _PROVIDERS.items() if provider in providers]
    return [*names, "openvino"] if find_spec("openvino") else names


def open_session(model: bytes, device: str, threads: int) -> tuple[Session, str]:
    """Returns the device too. `auto` is CUDA where that works and suits the graph, and else the CPU; any other name
    is that or an error."""
    if device not in DEVICES:
        raise UsageError(f"{device}: no such device; give {', '.join(DEVICES)}")
    if device == "openvino":
        return OpenVinoSession(model, threads), device
    wanted = device
    if device == "auto":
        wanted = "cuda" if "cuda" in devices_at_hand() and not computes_in_int8(model) else "cpu"
    options = session_options(threads)
    # Idle threads would otherwise spin on the cores that decoding and tracking need between two frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if wanted in devices_at_hand():
        providers = list(dict.fromkeys([_PROVIDERS[wanted], _CPU]))
        session = onnxruntime.InferenceSession(model, options, providers=providers)
        if providers[0] in session.get_providers():  # ONNX Runtime drops a provider that fails to start.
            session.disable_fallback()
            session._model_bytes = None  # It keeps this copy of the file only to fall back with.
            return session, wanted
    if device == "auto":
        return open_session(model, "cpu", threads)
    raise UsageError(f"the device {device} is not available: {_REMEDIES[device]}")


def computes_in_int8(model: bytes) -> bool:
    """From the file's bytes, since the base install has nothing that parses ONNX."""
    return any(_OPERATOR_FIELD + bytes([len(name)]) + name.encode() in model for name in _INT8_OPERATORS)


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
