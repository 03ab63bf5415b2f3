"""An int8 graph as a float one. CUDA would hand each int8 product back to the CPU, and OpenVINO is slower with them."""

from importlib.util import find_spec

import numpy as np


def dequantised(model: bytes) -> bytes:
    """The same weights, with inputs that are no longer rounded. A graph that is quantised in another way than
    `polypmeter train`'s stays as it is."""
    if b"MatMulInteger" not in model:
        return model
    if not find_spec("onnx"):
        raise RuntimeError("an int8 model needs the package onnx to run on it")
    import onnx
    from onnx import helper, numpy_helper

    loaded = onnx.load_from_string(model)
    graph = loaded.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    rounding = [node for node in graph.node if node.op_type == "DynamicQuantizeLinear"]
    rounded = {node.output[0] for node in rounding}
    products = [node for node in graph.node if rounded & set(node.input)]
    if not all(node.op_type == "MatMulInteger" and len(stored.keys() & node.input[1::2]) == 2 for node in products):
        return model
    for node in rounding:
        graph.initializer.append(numpy_helper.from_array(np.array(1, np.float32), node.output[1]))
        node.CopyFrom(helper.make_node("Identity", node.input, node.output[:1]))
    for matrix, zero in {tuple(node.input[1::2]) for node in products}:
        values = numpy_helper.to_array(stored[matrix]).astype(np.float32) - numpy_helper.to_array(stored[zero])
        stored[matrix].CopyFrom(numpy_helper.from_array(values, matrix))
    for node in products:
        node.CopyFrom(helper.make_node("MatMul", node.input[:2], node.output))
    del graph.value_info[:]  # It names the former types.
    return loaded.SerializeToString()
