"""A network to a model file: ONNX, in the recipe's precision, with its record inside."""

import contextlib
import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from polypmeter.networks.dinov2 import Dinov2Pyramid
from polypmeter.networks.mpse import Mpse, MpseOutput
from polypmeter.runtime.records import METADATA_KEY, Record
from polypmeter.sizing.descriptors import Descriptors
from polypmeter.sizing.inputs import TOKENS, MpseInputs
from polypmeter.training.weights import Network

_SMALLEST_HALVED = 1024


def count_macs(network: Network, input_px: int) -> int:
    """Multiply-accumulates of convolutions, linear layers and attention for one image."""
    # The counter does not see inside fused attention kernels, which torch picks when no gradient is needed.
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        copy.deepcopy(network).eval().requires_grad_()(*_example_inputs(network, input_px))
    return counter.get_total_flops() // 2


def export_model(network: Network, record: Record, precision: str, path: Path) -> None:
    """`int8` quantises the matrix products; all else, and everything in `float16`, is stored in half precision."""
    network = copy.deepcopy(network).eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    if isinstance(network.encoder, Dinov2Pyramid):
        network.encoder.trunk.fix_input_size(record.input_px)
    sizes = isinstance(network, Mpse)
    with _quiet(), tempfile.TemporaryDirectory() as scratch:
        program = torch.onnx.export(
            network,
            _example_inputs(network, record.input_px),
            input_names=MpseInputs._fields if sizes else ["rgb"],
            output_names=MpseOutput._fields if sizes else ["probability", "inverse_depth"],
            opset_version=18,
            dynamo=True,
        )
        assert program is not None
        model = program.model_proto
        del model.graph.value_info[:]
        if precision == "int8":
            # Seven-bit weights: on processors without VNNI, eight-bit products overflow.
            quantised = Path(scratch) / "int8.onnx"
            quantize_dynamic(
                model, quantised, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
            )
            model = onnx.load(quantised)
    if precision != "float32":
        _store_in_float16(model.graph)
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # The exporter's stack traces name the folders of the machine that ran it.
    helper.set_model_props(model, {METADATA_KEY: record.model_dump_json()})
    path.write_bytes(model.SerializeToString())


def _example_inputs(network: Network, input_px: int) -> tuple[Tensor, ...]:
    rgb = torch.zeros(1, 3, input_px, input_px)
    if not isinstance(network, Mpse):
        return (rgb,)
    return (
        rgb,
        torch.zeros(1, 1, input_px, input_px),
        torch.zeros(1, len(Descriptors._fields)),
        torch.zeros(1, TOKENS, 2),
    )


def _store_in_float16(graph: onnx.GraphProto) -> None:
    """Halve large weights on disk. A cast restores each when the session is built, so arithmetic stays float32."""
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _SMALLEST_HALVED and values.ndim > 1:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser advise at length on stdout and in logs, on things that a user cannot change."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
