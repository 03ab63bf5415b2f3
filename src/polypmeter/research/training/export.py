"""A network to a model file: ONNX, in the recipe's precision, with its record inside."""

import contextlib
import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from polypmeter.research.networks.dinov2 import PATCH_PX
from polypmeter.research.networks.folded.encoders import fold_encoder, gather_patches
from polypmeter.research.networks.folded.segmenter import FoldedSegmenter
from polypmeter.research.networks.instruments import InstrumentNetwork
from polypmeter.research.networks.mpse import Mpse, MpseOutput
from polypmeter.research.networks.recogniser import RecogniserNetwork
from polypmeter.research.training.recipe import Export
from polypmeter.research.training.weights import Network
from polypmeter.runtime.records import METADATA_KEY, SEGMENTER_OUTPUTS, Record
from polypmeter.sizing.descriptors import Descriptors
from polypmeter.sizing.inputs import TOKENS, MpseInputs

_SMALLEST_HALVED = 1024


def count_macs(network: nn.Module, input_px: int) -> int:
    """Multiply-accumulates of convolutions, linear layers and attention for one image."""
    # The counter does not see inside fused attention kernels, which torch picks when no gradient is needed.
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        copy.deepcopy(network).eval().requires_grad_()(*example_inputs(network, input_px))
    return counter.get_total_flops() // 2


def export_model(network: Network | RecogniserNetwork, record: Record, options: Export, path: Path) -> None:
    """`int8` quantises the matrix products; all else, and everything in `float16`, is stored in half precision."""
    exported = folded(network, record.input_px, options.coarse_maps)
    if options.precision == "int8" and isinstance(exported, FoldedSegmenter):
        gather_patches(exported.encoder)
    model = to_onnx(exported, record.input_px)
    if options.precision == "int8":
        model = _quantised(model)
    if options.precision != "float32":
        store_in_float16(model.graph)
    helper.set_model_props(model, {METADATA_KEY: record.model_dump_json()})
    path.write_bytes(model.SerializeToString())


def folded(network: Network | RecogniserNetwork, input_px: int, coarse_maps: int = 0) -> nn.Module:
    """A copy to export. The exporter itself folds a ResNet's batch norms, which is all that it has to fold."""
    network = copy.deepcopy(network).eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    if isinstance(network, RecogniserNetwork):
        with torch.no_grad():
            fold_encoder(network.trunk)
        return network
    return network if isinstance(network, Mpse | InstrumentNetwork) else FoldedSegmenter(network, input_px, coarse_maps)


def to_onnx(network: nn.Module, input_px: int, outputs: Sequence[str] = SEGMENTER_OUTPUTS) -> onnx.ModelProto:
    """Float32, in standard operators. `outputs` names a segmenter's."""
    inputs: Sequence[str] = ("rgb",)
    if isinstance(network, Mpse):
        inputs, outputs = MpseInputs._fields, MpseOutput._fields
    elif isinstance(network, InstrumentNetwork):
        outputs = ("probability",)
    elif isinstance(network, RecogniserNetwork):
        inputs, outputs = ("rgb", "coverage"), ("inside", "appearance")
    return traced(network, dict(zip(inputs, example_inputs(network, input_px), strict=True)), outputs)


def traced(network: nn.Module, example: Mapping[str, Tensor], outputs: Sequence[str]) -> onnx.ModelProto:
    """`example` has each input by its name."""
    with quiet():
        program = torch.onnx.export(
            network,
            tuple(example.values()),
            input_names=list(example),
            output_names=outputs,
            opset_version=20,
            dynamo=True,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # The exporter's stack traces name the folders of the machine that ran it.
    return model


def _quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    for node in model.graph.node:
        if node.op_type == "Gelu":  # Its faster form is off by 0.0005 at most, far less than int8's rounding.
            node.ClearField("attribute")
            node.attribute.append(helper.make_attribute("approximate", "tanh"))
    matrices = {tensor.name for tensor in model.graph.initializer if len(tensor.dims) == 2}
    layers = [node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in matrices]
    with quiet(), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "int8.onnx"
        # Seven-bit weights: on processors without VNNI, eight-bit products overflow.
        quantize_dynamic(model, path, ["MatMul"], True, True, QuantType.QInt8, nodes_to_quantize=layers)
        return onnx.load(path)


def example_inputs(network: nn.Module, input_px: int) -> tuple[Tensor, ...]:
    rgb = torch.zeros(1, 3, input_px, input_px)
    if isinstance(network, RecogniserNetwork):
        return rgb, torch.ones(1, input_px // PATCH_PX, input_px // PATCH_PX)
    if not isinstance(network, Mpse):
        return (rgb,)
    return (
        rgb,
        torch.zeros(1, 1, input_px, input_px),
        torch.zeros(1, len(Descriptors._fields)),
        torch.zeros(1, TOKENS, 2),
    )


def store_in_float16(graph: onnx.GraphProto) -> None:
    """Halve large weights on disk. A cast restores each when the session is built, so arithmetic stays float32."""
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _SMALLEST_HALVED and values.ndim > 1:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """The exporter and the quantiser advise at length on stdout and in logs, on things that a user cannot change."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
