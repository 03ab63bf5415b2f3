"""Back ends, exports and the benchmark."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

import polypmeter
from polypmeter.media.masks import from_polygons, network_input, resize
from polypmeter.research.bench.plain import GRAPH, open_plain, plain_graph
from polypmeter.research.evaluation.metrics import dice
from polypmeter.research.training import conversion
from polypmeter.runtime.dequantising import dequantised
from polypmeter.runtime.devices import devices_at_hand, open_session
from polypmeter.runtime.model_file import BUNDLED
from polypmeter.runtime.records import SEGMENTER_OUTPUTS

ROOT = Path(__file__).parents[1]


def test_openvino_gives_what_the_cpu_does(frames):
    stored, inputs = (BUNDLED / "accurate.onnx").read_bytes(), {"rgb": network_input(resize(frames[10], 224, 224))}
    (floats,) = onnxruntime.InferenceSession(dequantised(stored)).run(SEGMENTER_OUTPUTS[:1], inputs)
    (found,) = open_session(stored, "openvino", 2)[0].run(SEGMENTER_OUTPUTS[:1], inputs)
    assert found.max() > 0.5
    assert np.abs(found - floats).max() < 1e-3
    # The CPU rounds to int8, which moves a single picture's size by some percent.
    cpu, other = (polypmeter.measure(frames[10], device=device)[0] for device in ("cpu", "openvino"))
    assert other.size.mm == pytest.approx(cpu.size.mm, rel=0.1)


@pytest.mark.parametrize("device", sorted({"cuda", "coreml", "tpu"} - set(devices_at_hand())))
def test_an_absent_device_is_an_error(cli, clip, tmp_path, device):
    commands = [("analyze", clip.video, "-o", tmp_path), ("measure", clip.folder / "images/1.jpg"), ("bench",)]
    if not torch.cuda.is_available():
        commands.append(("train", ROOT / "recipes/paper.toml", "-o", tmp_path))
    for command in commands:
        result = cli(*command, "--device", device)
        assert (result.status, device in result.err) == (2, True)


@pytest.mark.parametrize("name", ["accurate", "depthpolyp"])
def test_int8_products_cannot_saturate_without_vnni(name):
    """There, two products of an 8-bit input and a weight are summed in 16 bits."""
    graph = onnx.load(BUNDLED / f"{name}.onnx").graph
    weights = [onnx.numpy_helper.to_array(x) for x in graph.initializer if x.data_type == onnx.TensorProto.INT8]
    assert 2 * 255 * max(np.abs(matrix.astype(int)).max() for matrix in weights) < 2**15


@pytest.mark.parametrize("name", ["accurate", "depthpolyp"])
def test_the_graph_that_a_gpu_gets_has_no_int8_and_the_same_outline(name, frames):
    stored = (BUNDLED / f"{name}.onnx").read_bytes()
    for_gpu = dequantised(stored)
    assert not {"MatMulInteger", "DynamicQuantizeLinear"} & {
        n.op_type for n in onnx.load_from_string(for_gpu).graph.node
    }
    inputs = {"rgb": network_input(resize(frames[10], 224, 224))}
    int8, floats = (onnxruntime.InferenceSession(graph).run(None, inputs) for graph in (stored, for_gpu))
    assert (int8[0] > 0.5).any()
    assert dice(int8[0] > 0.5, floats[0] > 0.5) > 0.97
    assert np.abs(int8[1] - floats[1]).mean() < 0.01


def test_export_writes_three_formats_and_says_which_ran(cli, frames, tmp_path):
    result = cli("export", "depthpolyp", "mpse", "-o", tmp_path)
    assert result.status == 0
    assert (result.out.count("run, and within"), result.out.count("mlpackage")) == (
        5 + 2 * (sys.platform == "darwin"),
        2,
    )
    for name, output in (("depthpolyp", "mask"), ("mpse", "log_mm"), ("mpse-whole", "size_mm")):
        model = name.removesuffix("-whole")
        assert any((tmp_path / f"{model}.mlpackage").rglob("weight.bin"))
        shapes = json.loads((tmp_path / f"{name}.json").read_text())["shapes"]
        sample = {
            key: np.fromfile(tmp_path / f"{model}-sample/{key}.f32", "<f4").reshape(shapes[key]) for key in shapes
        }
        session = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx")
        (found,) = session.run([output], {one.name: sample[one.name] for one in session.get_inputs()})
        assert sample[output].any()
        assert np.abs(found - sample[output]).mean() < (0.05 if output == "size_mm" else 0.005)
    # A port that follows the manual from the sample's pictures comes to the millimetres that are expected of it.
    folder = tmp_path / "depthpolyp-sample"
    (polyp,) = json.loads((folder / "expected.json").read_text())["polyps"]
    rgb, mask, depth = (
        np.asarray(Image.open(folder / name)) for name in ("view.png", polyp["mask"], "inverse_depth.png")
    )
    assert np.array_equal(mask > 0, from_polygons([np.array(polyp["outline_xy"])], mask.shape))
    maps = {"view_rgb": rgb / 255, "view_mask": mask >= 0, "polyp_mask": mask > 0, "view_depth": depth / 65535}
    canvases = {name: np.zeros((1, 3 if x.ndim == 3 else 1, 256, 512), np.float32) for name, x in maps.items()}
    for name, x in maps.items():
        canvases[name][0, ..., : mask.shape[1]] = np.atleast_3d(x).transpose(2, 0, 1)
    assert session.run(["size_mm"], canvases)[0][0] == pytest.approx(
        [polyp[k] for k in ("mm", "low_mm", "high_mm")], rel=0.01
    )
    assert polyp["descriptors"]["area"] == np.count_nonzero(mask) / 256**2
    masks = (polypmeter.segment(frames[10], model=model).mask for model in ("depthpolyp", tmp_path / "depthpolyp.onnx"))
    assert dice(*masks) > 0.95


def test_export_refuses_other_weights_and_a_conversion_that_differs(cli, tmp_path, monkeypatch):
    command = "export", "mpse", "-o", tmp_path, "--format", "onnx"
    assert "not the weights" in cli(*command, "--weights", ROOT / "weights/depthpolyp.safetensors").err

    def spoil(graph):
        largest = max(graph.initializer, key=lambda tensor: len(tensor.raw_data))
        largest.raw_data = (onnx.numpy_helper.to_array(largest) * -20).tobytes()

    monkeypatch.setattr(conversion, "store_in_float16", spoil)
    result = cli(*command)
    assert (result.status, "do not use it" in result.err) == (1, True)


def test_the_bundled_plain_graph_is_the_papers_network_without_weights():
    fresh = onnx.load_from_string(plain_graph(ROOT / "weights/depthpolyp.safetensors"))
    bundled = onnx.load(GRAPH, load_external_data=False)
    assert Counter(node.op_type for node in bundled.graph.node) == Counter(node.op_type for node in fresh.graph.node)
    session = open_plain(1)
    assert int(session.get_modelmeta().custom_metadata_map["macs"]) == pytest.approx(0.87e9, rel=0.01)
    assert np.isfinite(session.run(None, {"rgb": np.full((1, 3, 224, 224), 0.5, np.float32)})).all()
    assert GRAPH.stat().st_size < 200_000


def test_bench_prints_one_object(cli):
    found = json.loads(cli("bench", "--json", "--rounds", 1, "--device", "cpu").out)
    rows = {row["model"]: row for row in found["models"]}
    assert list(rows) == ["plain", "accurate", "depthpolyp", "mpse"]
    assert rows["depthpolyp"]["times_plain"] == pytest.approx(found["plain_ms"] / found["depthpolyp_ms"], abs=0.02)
    assert all(row["p95_ms"] >= row["median_ms"] and row["memory_mb"] > 0 for row in rows.values())


def test_help_loads_no_model():
    script = "import sys, polypmeter.cli.main; print({'onnxruntime', 'cv2', 'torch', 'av'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
