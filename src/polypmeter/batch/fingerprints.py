"""Whether an input, a model or an option has changed since a result was made."""

import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from pathlib import Path

from polypmeter.detection.segmenter import DEPTH_MODEL
from polypmeter.media.files import STILL_SUFFIXES, list_files
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.searcher import SEARCHER_MODEL
from polypmeter.runtime.model_file import BUNDLED_NAMES, model_path
from polypmeter.runtime.python_files import files_named_in, is_python_file
from polypmeter.runtime.records import InstrumentRecord, RecogniserRecord, SegmenterRecord, SizeRecord
from polypmeter.sizing.lenses.files import PRESETS
from polypmeter.sizing.sizer import DEFAULT_SIZE_MODEL
from polypmeter.store.files import digest, sha256
from polypmeter.store.key import code
from polypmeter.version import __version__

_SAMPLES = 8
_SAMPLE_BYTES = 1 << 18
_HEADER_BYTES = 1 << 16
_OPENING_BYTES = 1 << 12
_HELPER_MODELS = (*BUNDLED_NAMES[RecogniserRecord], *BUNDLED_NAMES[InstrumentRecord], DEPTH_MODEL, SEARCHER_MODEL)
_FILES_OF_DECIDING = ("size_model", "calibration", "lens")


def stamp(path: Path, secret: str | None = None) -> str:
    """Of sizes and times. A copy may keep a file's time of modification, but not its time of change."""
    states = [(file.name, (s := file.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for file in _files(path)]
    return _pseudonymized(digest(states), secret)


def fingerprint(path: Path, secret: str | None = None) -> str:
    """Tells recordings apart by their length and by samples of their content: reading all of an archive takes hours.

    It only says which recording a file is. Whether a result is of that very file, `input_id` says.
    """
    files = _files(path)
    sampled = [_sampled(files[place]) for place in _spread(len(files) - 1)] if files else []
    return _pseudonymized(digest([file.stat().st_size for file in files], sampled), secret)


def extent(path: Path, length: int | None = None) -> str:
    """Its length, in bytes or pictures, its opening, and samples up to there. A recorder fills in a file's header at
    the end, so that is left out."""
    length = _length(path) if length is None else length
    if path.is_dir():
        files = _files(path)
        return f"{length}::{digest([_sampled(files[place]) for place in _spread(length - 1) if length])}"
    first = _header_bytes(length)
    return f"{length}:{_opening(path, first)}:{digest(_sampled(path, first, length))}"


def grown_from(path: Path, earlier_extents: Iterable[str]) -> set[str]:
    """Those of which it holds all, and more. Their openings rule most out, so that hundreds cost one reading."""
    length_now, opening_at, found = cache(partial(_length, path)), cache(partial(_opening, path)), set()
    for earlier in filter(None, earlier_extents):
        length, opening = int(earlier.split(":")[0]), earlier.split(":")[1]
        may_be = path.is_dir() or opening == opening_at(_header_bytes(length))
        if may_be and 0 < length < length_now() and extent(path, length) == earlier:
            found.add(earlier)
    return found


def input_id(path: Path, secret: str | None = None) -> str:
    """The SHA-256 of a file; of a folder, a digest of its pictures'."""
    return _pseudonymized(digest(list(map(sha256, _files(path)))) if path.is_dir() else sha256(path), secret)


def file_hashes(options: Options) -> dict[str, str]:
    files = {
        "model": model_path(options.model, BUNDLED_NAMES[SegmenterRecord]),
        "size_model": model_path(options.size_model or DEFAULT_SIZE_MODEL, BUNDLED_NAMES[SizeRecord]),
    }
    if is_python_file(files["model"]):
        files |= {f"model_file_{number}": file for number, file in enumerate(files_named_in(files["model"]), 1)}
    files |= {name: model_path(name, (name,)) for name in _HELPER_MODELS}
    files |= {"calibration": Path(options.calibration)} if options.calibration else {}
    files |= {} if options.lens.casefold() in PRESETS else {"lens": Path(options.lens)}
    return {name: _remembered_sha256(file, stamp(file)) for name, file in files.items()}


def job_id(of_input: str, options: Options) -> str:
    """Files count by their content, and further outputs need no new analysis."""
    hashes = file_hashes(options)
    settings = options.model_dump(exclude={"outputs", "depth", *hashes})
    return digest(__version__, of_input, settings, hashes, options.depth and stamp(Path(options.depth)))


def observations_key(of_input: str, options: Options) -> str:
    """Changes with whatever `observe` reads, and with nothing that only `decide` does."""
    depth = options.depth and stamp(Path(options.depth))
    models = {name: content for name, content in file_hashes(options).items() if name not in _FILES_OF_DECIDING}
    return digest(__version__, of_input, options.of_observing(), models, depth)


def _files(path: Path) -> list[Path]:
    return list_files(path, STILL_SUFFIXES | {".npy"}) if path.is_dir() else [path]


def _length(path: Path) -> int:
    """A copy may have its full size from the start, with zeros for what is still to come. Those do not count."""
    if path.is_dir():
        return len(_files(path))
    with path.open("rb") as content:
        for start in reversed(range(0, path.stat().st_size, _HEADER_BYTES)):
            content.seek(start)
            if filled := len(content.read(_HEADER_BYTES).rstrip(b"\0")):
                return start + filled
    return 0


def _header_bytes(length: int) -> int:
    return min(length // 4, _HEADER_BYTES)


def _opening(file: Path, first: int) -> str:
    return _sampled(file, first, first + min(first, _OPENING_BYTES))[:8]


def _pseudonymized(value: str, secret: str | None) -> str:
    return code(secret, value) if secret else value


def _sampled(file: Path, first: int = 0, end: int | None = None) -> str:
    """The samples cover all of a small file."""
    samples, end = hashlib.sha256(), file.stat().st_size if end is None else end
    with file.open("rb") as content:
        for offset in _spread(max(end - first - _SAMPLE_BYTES, 0)):
            content.seek(first + offset)
            samples.update(content.read(min(_SAMPLE_BYTES, end - first)))
    return samples.hexdigest()


def _spread(last: int) -> list[int]:
    return sorted({last * step // (_SAMPLES - 1) for step in range(_SAMPLES)})


@lru_cache(maxsize=64)
def _remembered_sha256(file: Path, stamp: str) -> str:
    return sha256(file)
