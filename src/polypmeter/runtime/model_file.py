"""Opens a model file, bundled or the user's, as a session with its record."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import Generic, TypeVar

import onnxruntime
from pydantic import ValidationError

from polypmeter.errors import UsageError
from polypmeter.runtime.devices import Session, open_session, session_options
from polypmeter.runtime.python_files import is_python_file, run_python_file
from polypmeter.runtime.records import (
    METADATA_KEY,
    RECORDS,
    WRAPPED_FORMAT,
    InstrumentRecord,
    RecogniserRecord,
    Record,
    SegmenterRecord,
    SizeRecord,
)
from polypmeter.runtime.wrapping import IN_MEMORY, session_of
from polypmeter.threads import threads

BUNDLED = Path(__file__).parent / "models"
BUNDLED_NAMES = {
    SegmenterRecord: ("accurate", "depthpolyp"),
    SizeRecord: ("mpse",),
    RecogniserRecord: ("recogniser",),
    InstrumentRecord: ("instruments",),
}

R = TypeVar("R", SegmenterRecord, SizeRecord, RecogniserRecord, InstrumentRecord)


@dataclass(frozen=True)
class Model(Generic[R]):
    session: Session
    record: R
    device: str
    sha256: str


def model_path(model: str | Path, names: tuple[str, ...]) -> Path:
    """`model` is one of the bundled models' `names`, or a file."""
    path = BUNDLED / f"{model}.onnx" if model in names else Path(model)
    if not path.is_file():
        raise UsageError(f"{model}: no such model; give {' or '.join(names)}, or a file that `polypmeter train` wrote")
    return path


def open_model(
    model: str | PathLike[str], kind: type[R], device: str = "auto", thread_count: int | None = None
) -> Model[R]:
    """Sessions are shared: they hold no state. A run takes all of this process's threads, or `thread_count`."""
    if (wrapped := IN_MEMORY.get(fspath(model))) and isinstance(wrapped.record, kind):
        return Model(session_of(wrapped), wrapped.record, "cpu", "")
    path = model_path(fspath(model), BUNDLED_NAMES[kind])
    session, record, device, sha256 = _open(path.resolve(), path.stat().st_mtime_ns, device, thread_count or threads())
    if not isinstance(record, kind):
        if isinstance(record, RecogniserRecord):
            raise UsageError(f"{model}: this is a recogniser, which neither outlines nor sizes")
        if isinstance(record, InstrumentRecord):
            raise UsageError(f"{model}: this model outlines instruments, and neither outlines nor sizes polyps")
        option = "--model" if isinstance(record, SegmenterRecord) else "--size-model"
        raise UsageError(f"{model}: this is a {record.kind} model; pass it as {option}")
    return Model(session, record, device, sha256)


def read_record(path: Path) -> Record:
    return _open(path.resolve(), path.stat().st_mtime_ns, "cpu", threads())[1]


@lru_cache(maxsize=12)
def _open(path: Path, modified_ns: int, device: str, thread_count: int) -> tuple[Session, Record, str, str]:
    content = path.read_bytes()
    if is_python_file(path):
        wrapped, sha256 = run_python_file(path), hashlib.sha256(content).hexdigest()
        return session_of(wrapped), wrapped.record.model_copy(update={"weights_id": sha256[:12]}), "cpu", sha256
    try:
        session, device = open_session(content, device, thread_count)
        reader = session
        if not isinstance(reader, onnxruntime.InferenceSession):
            reader = onnxruntime.InferenceSession(content, session_options(1), providers=["CPUExecutionProvider"])
        fields = json.loads(reader.get_modelmeta().custom_metadata_map[METADATA_KEY])
    except UsageError:
        raise
    except Exception:  # The runtimes' errors share no narrower base.
        raise UsageError(
            f"{path}: not a polypmeter model; if it is a segmenter in ONNX, see `polypmeter wrap`"
        ) from None
    if fields.get("format", 0) > WRAPPED_FORMAT:
        raise UsageError(f"{path}: model format {fields['format']} is newer than this release reads; upgrade it")
    try:
        return session, RECORDS.validate_python(fields), device, hashlib.sha256(content).hexdigest()
    except ValidationError as error:
        raise UsageError(f"{path}: the model's record is damaged ({error.errors()[0]['msg']})") from None
