"""Opens a model file, bundled or the user's, as an ONNX Runtime session with its record."""

import json
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import onnxruntime
from pydantic import ValidationError

from polypmeter.errors import UsageError
from polypmeter.runtime.records import METADATA_KEY, MODEL_FORMAT, RECORDS, Record, SegmenterRecord, SizeRecord

BUNDLED = Path(__file__).parent / "models"
_BUNDLED_NAMES = {SegmenterRecord: ("accurate", "depthpolyp"), SizeRecord: ("mpse",)}

R = TypeVar("R", SegmenterRecord, SizeRecord)


def open_model(model: str | Path, kind: type[R]) -> tuple[onnxruntime.InferenceSession, R]:
    """`model` is a bundled model's name or a file. Sessions are shared: they hold no state."""
    names = _BUNDLED_NAMES[kind]
    path = BUNDLED / f"{model}.onnx" if model in names else Path(model)
    if not path.is_file():
        raise UsageError(f"{model}: no such model; give {' or '.join(names)}, or a file that `polypmeter train` wrote")
    session, record = _open(path.resolve(), path.stat().st_mtime_ns)
    if not isinstance(record, kind):
        option = "--model" if isinstance(record, SegmenterRecord) else "--size-model"
        raise UsageError(f"{model}: this is a {record.kind} model; pass it as {option}")
    return session, record


@lru_cache(maxsize=4)
def _open(path: Path, modified_ns: int) -> tuple[onnxruntime.InferenceSession, Record]:
    onnxruntime.disable_telemetry_events()  # For callers who imported ONNX Runtime before polypmeter.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Idle threads would otherwise spin on the cores that decoding and tracking need between two frames.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
        fields = json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
    except Exception:  # ONNX Runtime's errors share no narrower base.
        raise UsageError(f"{path}: not a polypmeter model; use the model.onnx that `polypmeter train` wrote") from None
    if fields.get("format", 0) > MODEL_FORMAT:
        raise UsageError(f"{path}: model format {fields['format']} is newer than this release reads; upgrade it")
    try:
        return session, RECORDS.validate_python(fields)
    except ValidationError as error:
        raise UsageError(f"{path}: the model's record is damaged ({error.errors()[0]['msg']})") from None
