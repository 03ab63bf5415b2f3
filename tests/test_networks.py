from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from torch.nn import functional

from pictures import tissue
from polypmeter import UsageError
from polypmeter.media.masks import resize
from polypmeter.media.stills import read_image
from polypmeter.research.networks.depthpolyp import DepthPolyp, DepthPolypConfig
from polypmeter.research.networks.dgg import DynamicGroupGating
from polypmeter.research.networks.folded.encoders import gather_patches
from polypmeter.research.networks.folded.segmenter import FoldedSegmenter
from polypmeter.research.networks.gfm import GhostFactorization
from polypmeter.research.networks.isf import InterleavedShuffleFusion
from polypmeter.research.networks.mpse import Mpse, MpseConfig
from polypmeter.research.networks.plain import make_plain
from polypmeter.research.training import losses
from polypmeter.research.training.teachers import Teacher, to_tensor
from polypmeter.research.training.weights import initialise, load_weights, save_weights

TINY_DINO = DepthPolypConfig(encoder="dinov2", blocks=2, token_width=64, decoder_width=8)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def mpse_inputs():
    return torch.rand(2, 3, 64, 64), torch.rand(2, 1, 64, 64), torch.rand(2, 7), torch.rand(2, 16, 2) - 0.5


@pytest.mark.parametrize(
    ("build", "inputs"),
    [
        (DepthPolyp, lambda: [torch.rand(2, 3, 64, 64)]),
        (lambda: DepthPolyp(TINY_DINO), lambda: [torch.rand(2, 3, 56, 56)]),
        (lambda: Mpse(MpseConfig(stages=2, token_width=16)), mpse_inputs),
    ],
)
def test_every_parameter_learns_and_saved_weights_rebuild_the_network(tmp_path, build, inputs):
    network, given = build(), inputs()
    sum(output.square().sum() for output in network(*given)).backward()
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []
    save_weights(network, tmp_path / "w.safetensors", 64, ("data",), "terms")
    loaded, _ = load_weights(tmp_path / "w.safetensors")
    torch.testing.assert_close(loaded(*given), network.eval()(*given), atol=5e-3, rtol=0)


def test_the_papers_network_has_the_published_size():
    network = DepthPolyp()
    assert sum(parameter.numel() for parameter in network.parameters()) == 3_572_062
    assert sum(parameter.numel() for parameter in network.encoder.parameters()) == 3_319_392
    assert [output.shape for output in network(torch.rand(1, 3, 224, 224))] == [(1, 1, 224, 224)] * 2


def test_a_checkpoint_in_the_authors_format_loads(shared, tmp_path):
    state = {}
    for line in (shared / "papers/depthpolyp-checkpoint-keys.tsv").read_text().splitlines():
        name, _, shape = line.partition("\t")
        state[name] = torch.tensor(7) if "num_batches" in name else torch.rand([int(n) for n in shape.split("x")])
    torch.save(state, tmp_path / "DepthPolyp_Kvasir.pth")
    network, input_px = load_weights(tmp_path / "DepthPolyp_Kvasir.pth")
    assert input_px == 224
    torch.testing.assert_close(dict(network.state_dict()), state)


def test_convolving_before_upsampling_changes_nothing():
    gfm, x = GhostFactorization(8, 4), torch.rand(2, 8, 7, 7)
    torch.testing.assert_close(gfm(x, (28, 28)), gfm(functional.interpolate(x, (28, 28), mode="bilinear")))


def test_isf_follows_equations_7_to_9():
    isf, x = InterleavedShuffleFusion(8).eval(), torch.randn(2, 8, 5, 5)
    isf.group_scale.data = torch.tensor([1.0, 2, 3, 4])
    refined = isf.bn(isf.dw(functional.channel_shuffle(x, 4))).relu()
    torch.testing.assert_close(isf(x), x + torch.tensor([1, 1, 2, 2, 3, 3, 4, 4]).view(8, 1, 1) * refined)


def test_dgg_follows_equations_10_to_14():
    dgg, x = DynamicGroupGating(), torch.randn(2, 8, 5, 5)
    groups = x.view(2, 4, 2, 5, 5)
    gates = dgg.fc(groups.mean((2, 3, 4))).sigmoid()
    torch.testing.assert_close(dgg(x), x + (groups * gates.view(2, 4, 1, 1, 1)).view_as(x))


def test_the_losses_follow_equations_15_to_17():
    probability, mask = torch.tensor([[[[1.0, 0.5, 0]]]]), torch.tensor([[[[1.0, 0, 1]]]])
    assert losses.dice_loss(probability, mask, epsilon=0).item() == pytest.approx(1 - 2 / 3.5)
    assert losses.depth_loss(probability, mask, known=torch.tensor([[[[1.0, 1, 0]]]])).item() == pytest.approx(0.0625)
    weighting = losses.UncertaintyWeighting()
    weighting.log_sigma.data = torch.tensor([2.0, 0.25]).log()
    expected = 0.4 / (2 * 2**2) + 0.1 / (2 * 0.25**2) + np.log(2) + np.log(0.25)
    assert weighting(torch.tensor(0.4), torch.tensor(0.1)).item() == pytest.approx(expected)


def randomised(model):
    """Fresh models have zero biases and unit norms, which would hide two tensors being swapped."""
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model.eval()


def test_mit_b0_from_the_hub_gives_the_features_that_transformers_does(tmp_path):
    theirs = randomised(transformers.SegformerForImageClassification(transformers.SegformerConfig()))
    theirs.save_pretrained(tmp_path)
    ours, x = DepthPolyp().eval(), torch.rand(1, 3, 64, 64)
    initialise(ours, None, str(tmp_path))
    expected = theirs.segformer(x, output_hidden_states=True).hidden_states
    for mine, other in zip(ours.encoder(x), expected, strict=True):
        mine = mine if other.ndim == 4 else mine.flatten(2).transpose(1, 2)
        torch.testing.assert_close(mine, other, atol=1e-3, rtol=0)
    with pytest.raises(UsageError, match="do not fit"):
        initialise(DepthPolyp(TINY_DINO), None, str(tmp_path))


def test_dinov2_from_the_hub_gives_the_tokens_that_transformers_does(tmp_path):
    config = transformers.Dinov2Config(hidden_size=64, num_attention_heads=1, num_hidden_layers=3, image_size=518)
    theirs = randomised(transformers.Dinov2Model(config))
    theirs.save_pretrained(tmp_path)
    ours, x = DepthPolyp(TINY_DINO).eval(), torch.randn(1, 3, 56, 56)
    initialise(ours, None, str(tmp_path))
    expected = theirs(x, output_hidden_states=True).hidden_states[2][:, 1:]
    torch.testing.assert_close(ours.encoder.trunk(x)[-1].flatten(1, 2), expected, atol=1e-4, rtol=0)


def test_a_tuned_encoder_goes_part_of_the_way_back_and_the_decoder_stays(tmp_path):
    config = transformers.Dinov2Config(hidden_size=64, num_attention_heads=1, num_hidden_layers=3, image_size=518)
    randomised(transformers.Dinov2Model(config)).save_pretrained(tmp_path / "plain")
    save_weights(DepthPolyp(TINY_DINO), tmp_path / "tuned.safetensors", 56, (), "")
    plain, tuned, blend = (DepthPolyp(TINY_DINO) for _ in range(3))
    initialise(plain, None, str(tmp_path / "plain"))
    initialise(tuned, str(tmp_path / "tuned.safetensors"), None)
    initialise(blend, str(tmp_path / "tuned.safetensors"), str(tmp_path / "plain"), 0.25)
    for name, values in tuned.named_parameters():
        expected = 0.75 * values + 0.25 * plain.get_parameter(name) if "trunk" in name else values
        torch.testing.assert_close(blend.get_parameter(name), expected)


def test_depth_anything_teaches_from_a_folder_and_each_image_is_computed_once(tmp_path, monkeypatch):
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_attention_heads=1,
        num_hidden_layers=4,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone, reassemble_hidden_size=16, neck_hidden_sizes=[4] * 4, fusion_hidden_size=4
    )
    randomised(transformers.DepthAnythingForDepthEstimation(config)).save_pretrained(tmp_path / "model")
    arguments = str(tmp_path / "model"), tmp_path / "cache", torch.device("cpu")
    targets = Teacher(*arguments).targets(tissue())
    assert targets["inverse_depth"].shape == (259, 259)
    monkeypatch.delattr(Teacher, "_run_depth_anything")
    assert np.array_equal(Teacher(*arguments).targets(tissue())["inverse_depth"], targets["inverse_depth"])
    with pytest.raises(AttributeError):
        Teacher(*arguments).targets(tissue(seed=1))


def test_mpse_reads_the_polyp_and_not_the_far_background():
    network = Mpse(MpseConfig(stages=1, token_width=16)).eval()
    rgb, depth, descriptors, points = mpse_inputs()
    points = points / 5 - 0.8
    far, near = rgb.clone(), rgb.clone()
    far[..., 48:, 48:], near[..., :12, :12] = 0, 0
    plain = network(rgb, depth, descriptors, points).log_mm
    assert torch.equal(network(far, depth, descriptors, points).log_mm, plain)
    assert not torch.equal(network(near, depth, descriptors, points).log_mm, plain)


@pytest.mark.parametrize("name", ["accurate", "depthpolyp"])
def test_folding_and_the_plain_order_change_no_output(name):
    network, input_px = load_weights(Path(__file__).parents[1] / f"weights/{name}.safetensors")
    rgb = torch.rand(1, 3, input_px, input_px, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected = network(rgb)
        gathered = FoldedSegmenter(network, input_px)
        gather_patches(gathered.encoder)
        for other in (FoldedSegmenter(network, input_px), gathered, make_plain(network)):
            torch.testing.assert_close(other(rgb), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("coarse_maps", [1, 2])
def test_coarse_maps_barely_move_the_outline(coarse_maps, clip):
    network, input_px = load_weights(Path(__file__).parents[1] / "weights/depthpolyp.safetensors")
    rgb = to_tensor([resize(read_image(clip.folder / "images/10.jpg"), input_px, input_px)])
    with torch.no_grad():
        moved = (FoldedSegmenter(network, input_px, coarse_maps)(rgb)[0] - network(rgb)[0]).abs()
    assert 1e-6 < moved.mean() < 0.005
