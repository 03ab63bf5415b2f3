"""polypmeter export"""

import json
from collections.abc import Sequence
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polypmeter.cli.common import Out, require_training, say
from polypmeter.errors import UsageError, require_extra
from polypmeter.progress import warn

if TYPE_CHECKING:
    from polypmeter.research.training.conversion import Converter
    from polypmeter.runtime.records import Record


class Format(StrEnum):
    ONNX = "onnx"
    OPENVINO = "openvino"
    COREML = "coreml"


_MODULES = {Format.ONNX: "onnx", Format.OPENVINO: "openvino", Format.COREML: "coremltools"}


def export(
    out: Out,
    models: Annotated[
        list[str] | None, typer.Argument(help="accurate, depthpolyp, mpse or model files; else the first three.")
    ] = None,
    formats: Annotated[
        list[Format] | None, typer.Option("--format", help="May be repeated; else all that are installed.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="The model's .safetensors, if it does not lie beside it.")
    ] = None,
) -> None:
    """Write models as ONNX, OpenVINO and Core ML, with a sample frame and all that follows from it, and check them."""
    require_training("export")
    for form in formats or ():
        require_extra(form, f"--format {form}", _MODULES[form])
    from polypmeter.research.simulation.sample import write_sample
    from polypmeter.research.training.conversion import Converter, trained_network
    from polypmeter.research.training.locations import weights_path
    from polypmeter.runtime.model_file import BUNDLED_NAMES, model_path, read_record
    from polypmeter.runtime.records import InstrumentRecord, RecogniserRecord, SegmenterRecord, SizeRecord

    bundled = (*BUNDLED_NAMES[SegmenterRecord], *BUNDLED_NAMES[SizeRecord])
    paths = [model_path(model, bundled) for model in models or bundled]
    if len({path.stem for path in paths}) < len(paths) or any(path.parent.resolve() == out.resolve() for path in paths):
        raise UsageError("an export would be written over a model or over another export; give each its own folder")
    forms, is_sound = formats or [form for form in Format if find_spec(_MODULES[form])], True
    for path, record in [(path, read_record(path)) for path in paths]:
        if isinstance(record, RecogniserRecord | InstrumentRecord) or (
            isinstance(record, SegmenterRecord) and record.wrapping
        ):
            raise UsageError(f"{path}: only segmenters and size models that polypmeter trained are converted")
        network = trained_network(record, weights or weights_path(path))
        converter, samples = Converter.of_model(record, network), out / f"{path.stem}-sample"
        write_sample(samples, record, converter.tensors)
        is_sound &= _convert(converter, out / path.stem, samples, record, forms)
        # Core ML's float16 cannot hold its sums, and OpenVINO 2026.5 gives other descriptors.
        if isinstance(record, SizeRecord) and Format.ONNX in forms:
            whole = Converter.of_whole_sizer(record, network, converter.tensors)
            is_sound &= _convert(whole, out / f"{path.stem}-whole", samples, record, [Format.ONNX])
    raise typer.Exit(int(not is_sound))


def _convert(converter: "Converter", stem: Path, samples: Path, record: "Record", forms: Sequence[Format]) -> bool:
    """False if one of the files differs from its source."""
    from polypmeter.research.training.conversion import TOLERANCE

    for name, values in converter.tensors.items():
        values.astype("<f4").tofile(samples / f"{name}.f32")
    shapes, is_sound = {name: values.shape for name, values in converter.tensors.items()}, True
    Path(f"{stem}.json").write_text(json.dumps(record.model_dump() | {"shapes": shapes}, indent=1) + "\n", "utf-8")
    for form in forms:
        made = getattr(converter, f"to_{form}")(stem)
        if made.difference is None:
            say(f"{made.path}: only converted; it cannot run here, so it is not checked")
        elif made.difference <= TOLERANCE:
            say(f"{made.path}: run, and within {made.difference:.1e} of the source model")
        else:
            is_sound = False
            warn(f"{made.path}: do not use it; it differs from the source model by {made.difference:.3f}")
    return is_sound
