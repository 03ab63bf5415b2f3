import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from polypmeter import UsageError
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import resize
from polypmeter.media.stills import read_image, write_image
from polypmeter.research.simulation.output import Simulation
from polypmeter.research.training import augment, losses
from polypmeter.research.training.imitation import Imitation
from polypmeter.research.training.recipe import read_recipe
from polypmeter.research.training.segmentation import SegmentationTask
from polypmeter.research.training.segmentation_data import SegmentationData
from polypmeter.research.training.teachers import Teacher, to_tensor
from polypmeter.research.training.weights import load_weights

WEIGHTS = Path(__file__).parents[1] / "weights"
SEGMENTER = f"""
task = "segmentation"
name = "tiny"
input_px = 56
teacher = '{WEIGHTS / "depthpolyp.safetensors"}'
network = {{ encoder = "dinov2", blocks = 1, token_width = 64, decoder_width = 8 }}
schedule = {{ steps = 24, batch = 4, rate = 5e-3, averaging_steps = 2 }}
loss = {{ boundary = 1, detection = 0.1, teacher_outputs = 0.2, teacher_features = 0.2 }}
augment = {{ turn = true, zoom = [0.8, 1.3], paste = 0.5, screen = 0.5, colour_exchange = 0.5, pairs = true }}
train = [{{ folder = "sim", exact_depth = true }}, {{ folder = "sim" }}]
tune = [{{ folder = "sim" }}]
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    Simulation(seed=1, height_px=128, size_mm=12).write_stills(folder / "sim", scenes=5, views=2)
    (folder / "segmenter.toml").write_text(SEGMENTER)
    return folder


def state(run):
    return torch.load(run / "checkpoint.pt")["state"]


def test_a_run_that_ends_early_has_the_rates_of_its_whole_length(cli, home):
    (home / "early.toml").write_text(SEGMENTER.replace("steps = 24,", "steps = 24, end_at_step = 3,"))
    assert cli("train", home / "early.toml", "--data", home, "-o", home / "early").status == 0
    assert cli("train", home / "segmenter.toml", "--data", home, "-o", home / "cut", "--stop-at-step", 3).status == 0
    assert (home / "early/model.onnx").exists()
    torch.testing.assert_close(state(home / "early")["average"], state(home / "cut")["average"], atol=0, rtol=0)


def test_training_learns_resumes_exactly_and_writes_a_model_that_runs(cli, home):
    command = "train", home / "segmenter.toml", "--data", home, "-o"
    assert cli(*command, home / "whole").out.strip() == str(home / "whole/model.onnx")
    assert cli(*command, home / "parts", "--stop-at-step", 9).status == 0
    assert not (home / "parts/model.onnx").exists()
    assert cli(*command, home / "parts").status == 0
    for part in ("objective", "average"):
        torch.testing.assert_close(state(home / "parts")[part], state(home / "whole")[part], atol=0, rtol=0)

    log = EventAccumulator(str(home / "whole/tensorboard")).Reload()
    totals = [event.value for event in log.Scalars("loss/total")]
    assert np.mean(totals[-4:]) < np.mean(totals[:4])
    assert len(log.Scalars("tune/sim/dice")) == 1

    rgb = read_image(home / "sim/images/0-0.jpg")
    network, _ = load_weights(home / "whole/weights.safetensors")
    expected = network(to_tensor([resize(rgb, 56, 56)]))[0][0, 0].detach().numpy()
    assert Segmenter(home / "whole/model.onnx").predict(rgb).probability == pytest.approx(expected, abs=5e-3)
    assert cli("segment", home / "sim/images", "-o", home / "masks", "--model", home / "whole/model.onnx").status == 0

    (home / "other.toml").write_text(SEGMENTER.replace("rate = 5e-3", "rate = 1e-3"))
    refused = cli("train", home / "other.toml", "--data", home, "-o", home / "whole")
    assert refused.status == 2
    assert "another schedule" in refused.err


def test_muon_takes_the_encoders_matrices_and_resumes_exactly(cli, home):
    (home / "muon.toml").write_text(SEGMENTER.replace("steps = 24,", "steps = 24, muon = true,"))
    command = "train", home / "muon.toml", "--data", home, "-o"
    for folder, step in (("muon", 4), ("muon-parts", 2), ("muon-parts", 4)):
        assert cli(*command, home / folder, "--stop-at-step", step).status == 0
    whole = state(home / "muon")
    torch.testing.assert_close(state(home / "muon-parts")["objective"], whole["objective"], atol=0, rtol=0)
    shapes = [tuple(own["momentum_buffer"].shape) for own in whole["muon"]["state"].values()]
    assert shapes == [(192, 64), (64, 64), (256, 64), (64, 256), (256, 64), (256, 64)]  # The block, and two taps.
    assert (256, 64) not in [own["exp_avg"].shape for own in whole["optimiser"]["state"].values()]
    assert [group["lr"] for group in whole["muon"]["param_groups"]] == [whole["optimiser"]["param_groups"][0]["lr"]]


def launch_two(home, folder, *options, program=("-m", "polypmeter"), recipe="segmenter.toml"):
    launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"
    train = "train", home / recipe, "--data", home, "-o", home / folder
    subprocess.run([*launcher, "--master-port=29613", *program, *train, *options], check=True, timeout=300)


def write_stages(home, name, first=SEGMENTER):
    (home / f"{name}-first.toml").write_text(first.replace("steps = 24", "steps = 3"))
    later = SEGMENTER.replace("steps = 24", "steps = 2").replace("rate = 5e-3", "rate = 1e-9")
    (home / f"{name}.toml").write_text(f"start_from = '{home / name}-first.toml'\n{later}")
    return home / f"{name}.toml"


def test_one_command_trains_each_stage_once_and_in_turn(cli, home):
    run = home / "staged"
    command = "train", write_stages(home, "staged"), "--data", home, "-o", run
    assert cli(*command, "--stop-at-step", 1).status == 0
    assert [path.parent.name for path in run.rglob("checkpoint.pt")] == ["start"]
    launch_two(home, run.name, recipe="staged.toml")
    first, last = (load_weights(folder / "weights.safetensors")[0] for folder in (run / "start", run))
    torch.testing.assert_close(list(last.parameters()), list(first.parameters()), atol=1e-6, rtol=0)
    assert Segmenter(run / "model.onnx").record.recipe["start_from"] == "staged-first.toml"
    (run / "checkpoint.pt").unlink()
    again = cli(*command, "--stop-at-step", 1)
    assert (again.status, "earlier stage" in again.err) == (0, False)
    write_stages(home, "staged", "seed = 1" + SEGMENTER)
    assert "another seed" in cli(*command).err


def test_a_slip_in_an_earlier_stage_is_named_at_once(cli, home):
    for first, cause in (
        (SEGMENTER.replace("blocks = 1", "blocks = 2"), "the task and the network"),
        (f"start_from = '{home / 'slip.toml'}'{SEGMENTER}", "starts from itself"),
    ):
        assert cause in cli("train", write_stages(home, "slip", first), "--data", home, "-o", home / "slip").err
    (home / "folds.toml").write_text('include = ["polyp-size"]\nstart_from = "recipes/mpse-warmup.toml"')
    assert "earlier stage" in cli("train", home / "folds.toml", "--fold", 2, "-o", home / "slip").err
    assert not (home / "slip").exists()


def test_two_processes_train_together_resume_exactly_and_leave_no_thread_to_abort_the_exit(cli, home):
    (home / "threads.py").write_text(
        "from pathlib import Path\n"
        "from polypmeter.cli.main import app\n"
        "app(standalone_mode=False)\n"
        "names = [path.read_text() for path in Path('/proc/self/task').glob('*/comm')]\n"
        "assert not [name for name in names if 'gloo' in name], names\n"
    )
    launch = partial(launch_two, home)
    launch("two", "--stop-at-step", "4", program=[home / "threads.py"])
    launch("two-parts", "--stop-at-step", "2")
    launch("two-parts", "--stop-at-step", "4")
    torch.testing.assert_close(state(home / "two")["objective"], state(home / "two-parts")["objective"], atol=0, rtol=0)
    cli("train", home / "segmenter.toml", "--data", home, "-o", home / "one", "--stop-at-step", 4)
    head = "network.segmentation_head.0.weight"
    assert not torch.equal(state(home / "two")["objective"][head], state(home / "one")["objective"][head])


@pytest.mark.parametrize(
    ("change", "cause"),
    [(("batch", "bacth"), "schedule.bacth"), (("= 56", "= 64"), "multiple of 28"), (("56", "5 6"), "line 4")],
)
def test_a_wrong_recipe_is_told_in_one_line(cli, tmp_path, change, cause):
    (tmp_path / "r.toml").write_text(SEGMENTER.replace(*change, 1))
    result = cli("train", tmp_path / "r.toml", "-o", tmp_path / "run")
    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert cause in result.err


@pytest.mark.parametrize("seed", range(5))
def test_maps_move_with_the_pixels(seed):
    maps = np.zeros((72, 72, 7), np.float32)
    maps[10:30, 20:50] = 1
    rgb, moved = augment.warp(np.uint8(255 * maps[..., :3]), maps, 56, True, (0.9, 1.5), np.random.default_rng(seed))
    assert rgb.max() == 255
    assert np.abs(rgb[..., :1] / 255 - moved).max() < 0.05


def square_polyp(side_px=96, polyp=np.s_[30:60, 20:50]):
    rgb, maps = np.full((side_px, side_px, 3), (180, 120, 100), np.uint8), np.zeros((side_px, side_px, 7), np.float32)
    rgb[polyp], maps[polyp] = (220, 70, 60), 1
    return rgb, maps


def test_a_polyp_of_a_tenth_of_the_view_is_made_to_fill_it_and_mucosa_is_cropped_away_from_it():
    def shares(**framing):
        crops = [
            augment.warp(*square_polyp(), 56, True, (1, 1), np.random.default_rng(n), **framing) for n in range(20)
        ]
        return [maps[..., augment.MASK].mean() for _, maps in crops]

    assert max(shares()) < 0.15 < min(shares(fill=True))
    assert np.median(shares(fill=True)) > 0.35
    assert np.median(shares(fill=True, mucosa=True)) == 0


def test_a_far_view_lies_on_black_with_its_maps():
    rgb, maps = augment.from_afar(*square_polyp(), np.random.default_rng(0))
    assert (rgb.shape, maps.shape, rgb[:5].max()) == ((96, 96, 3), (96, 96, 7), 0)
    assert np.array_equal(maps[..., augment.MASK] > 0.5, rgb[..., 0] > 200)


def test_a_faded_polyp_comes_nearer_the_mucosas_colour_and_the_mucosa_stays():
    rgb, maps = square_polyp()
    faded = augment.fade_polyp(rgb, maps[..., augment.MASK], np.random.default_rng(0))
    assert np.array_equal(faded[70:], rgb[70:])
    assert abs(faded[45, 35, 0] / faded[45, 35, 1] - 180 / 120) < abs(220 / 70 - 180 / 120) / 2


def test_half_an_outline_of_a_large_lesion_costs_as_much_as_a_missed_small_polyp():
    def loss(polyp_px, rows_said):
        mask, logits = torch.zeros(1, 1, 224, 224), torch.full((1, 1, 224, 224), -9.0)
        mask[..., :polyp_px, :polyp_px] = 1
        logits[..., :rows_said, :] = 9
        return losses.coverage_loss(logits, mask).item()

    assert loss(160, rows_said=80) == pytest.approx(loss(12, rows_said=0)) == pytest.approx(9, abs=0.01)
    assert loss(0, rows_said=0) == 0 < loss(160, rows_said=160) < 0.01


def test_a_degraded_image_is_drawn_towards_its_clean_twin_and_not_the_reverse():
    clean = torch.randn(2, 8, 3, 3, generator=torch.Generator().manual_seed(0))
    assert losses.agreement_loss(clean.repeat_interleave(2, 0)).item() == pytest.approx(0, abs=1e-6)
    swapped = (clean[[0, 1, 1, 0]] + 100).requires_grad_()  # What all images share is no agreement.
    loss = losses.agreement_loss(swapped)
    loss.backward()
    assert loss > 0.7
    assert swapped.grad.flatten(1).any(1).tolist() == [False, True, False, True]


def test_a_pair_is_one_image_clean_and_degraded(home):
    recipe = read_recipe(home / "segmenter.toml")
    recipe = recipe.model_copy(update={"loss": type(recipe.loss)()})
    batch = SegmentationData(recipe, home, None).batch([0], np.random.default_rng(0))
    (clean, degraded), depths = batch["rgb"], batch["maps"][:, augment.DEPTH]
    assert (clean - degraded).abs().mean() > 0.02
    assert (depths[0] - depths[1]).abs().mean() < 0.02
    assert (depths[0].min(), depths[0].max()) == (0, 1)


def test_a_live_teacher_sees_each_view_once_and_never_degraded(home, tmp_path, monkeypatch):
    (tmp_path / "r.toml").write_text(f"include = '{home / 'segmenter.toml'}'\nloss = {{ teacher_live = true }}")
    recipe = read_recipe(tmp_path / "r.toml")
    teacher = Teacher(recipe.teacher, tmp_path / "cache", torch.device("cpu"))
    monkeypatch.setattr(teacher, "tokens", Mock(wraps=teacher.tokens))
    task = SegmentationTask(recipe, home, teacher)
    batch = task.batch([0, 3], np.random.default_rng(0))
    assert task.objective(batch)["features"].requires_grad
    [(seen,)] = [call.args for call in teacher.tokens.call_args_list]
    assert torch.equal(seen, batch["rgb"][::2])
    assert teacher.tokens(seen).shape == (2, 256, 2, 2)  # Its encoder takes 64 px, not 56.
    assert "features" not in SegmentationData(recipe, home, teacher)[0].targets


def test_tokens_of_the_same_view_are_imitated_place_by_place():
    tokens = torch.randn(2, 8, 4, 4, generator=torch.Generator().manual_seed(0))
    imitation, own = Imitation([1, 1, 8, 8], 8), tokens - tokens.mean((0, 2, 3), keepdim=True)
    for adapter in imitation:
        torch.nn.init.dirac_(adapter.weight)
        torch.nn.init.zeros_(adapter.bias)
    assert imitation([own] * 4, tokens, None).item() == pytest.approx(0, abs=1e-6)
    assert imitation([own.flip(3)] * 4, tokens, None) > 0.7


def test_a_recipe_lays_its_keys_over_those_that_it_includes(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/base.toml").write_text(SEGMENTER)
    (tmp_path / "parts/sets.toml").write_text('include = "base.toml"\ntrain = [{ folder = "mine" }]')
    (tmp_path / "r.toml").write_text('include = ["parts/sets.toml"]\nschedule = { epochs = 3 }')
    recipe = read_recipe(tmp_path / "r.toml")
    assert [source.folder for source in recipe.train] == ["mine"]
    assert (recipe.schedule.epochs, recipe.schedule.steps, recipe.schedule.batch) == (3, None, 4)
    for text, cause in [('"../r.toml"', "includes itself"), ('"gone.toml"', "gone.toml: No such"), ("3", "a list")]:
        (tmp_path / "parts/base.toml").write_text(f"include = {text}")
        with pytest.raises(UsageError, match=cause):
            read_recipe(tmp_path / "r.toml")


def test_a_missed_polyp_costs_the_same_whatever_its_size_and_so_does_a_false_alarm():
    def loss(polyp_px, said):
        mask, logits = torch.zeros(1, 1, 224, 224), torch.full((1, 1, 224, 224), -9.0)
        mask[..., :polyp_px, :polyp_px] = 1
        logits[..., :said, :said] = 9
        return losses.detection_loss(logits, mask).item()

    assert loss(12, said=0) == pytest.approx(loss(120, said=0), rel=0.01)
    assert loss(0, said=16) == pytest.approx(loss(0, said=120), rel=0.01)
    assert min(loss(12, said=0), loss(0, said=16)) > 4 > 0.01 > max(loss(12, said=12), loss(0, said=0))


def test_what_the_teacher_gets_wrong_is_drawn_more_often_and_at_several_sizes(home, clip, tmp_path):
    for name, index in (("right", 12), ("wrong", 13)):
        for folder, suffix in (("images", "jpg"), ("masks", "png")):
            (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(clip.folder / f"{folder}/{index}.{suffix}", tmp_path / f"set/{folder}/{name}.{suffix}")
    write_image(tmp_path / "set/masks/wrong.png", np.zeros((224, 280), bool))
    (tmp_path / "r.toml").write_text(
        f"include = '{home / 'segmenter.toml'}'\nhard_repeats = 3\ntrain = [{{ folder = 'set' }}]\n"
        "augment = { sizes_px = [56, 84], close_up = 0.5, narrow_band = 0.5, paste = 0, screen = 0, pairs = false }"
    )
    recipe = read_recipe(tmp_path / "r.toml")
    data = SegmentationData(recipe, tmp_path, Teacher(recipe.teacher, tmp_path / "cache", torch.device("cpu")))
    assert data.counts == [4]
    batches = [data.batch(range(4), np.random.default_rng(seed)) for seed in range(6)]
    assert {batch["rgb"].shape[-1] for batch in batches} == {56, 84}
    for batch in batches:
        assert (batch["maps"][:, augment.MASK].amax((1, 2)) > 0.5).tolist() == [True, False, False, False]
