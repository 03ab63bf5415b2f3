"""Fine-tuning, and training from what an install holds."""

import copy
import json
import re
import shutil
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import label_exports
import staged
from outputs import rows
from polypmeter import InputError, UsageError
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import read_mask
from polypmeter.research.datasets.layouts import Example, find_examples
from polypmeter.research.evaluation.images import ImageScore
from polypmeter.research.simulation.output import Simulation
from polypmeter.research.training import augment, locations
from polypmeter.research.training.finetuning.confidence import lower_confidence, rise_in_suspicion
from polypmeter.research.training.finetuning.reviewed import write_reviewed
from polypmeter.research.training.finetuning.run import Request, _write_lists
from polypmeter.research.training.finetuning.split import read_patients, split
from polypmeter.research.training.finetuning.verdict import judge
from polypmeter.research.training.losses import hold_loss
from polypmeter.research.training.recipe import read_recipe
from polypmeter.research.training.weights import load_weights
from reviewing import SQUARE, act

WEIGHTS = Path(__file__).parents[1] / "weights"
OWN = 'name = "own"\ntrain = [{ folder = "set" }]\nschedule = { steps = 3, batch = 2, rate = 0.05 }\n'


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finetune")
    Simulation(seed=1, height_px=96, size_mm=12).write_stills(folder / "set", scenes=4, views=2)
    return folder


def test_finetune_writes_a_model_its_recipe_and_its_scores_and_can_run_again(cli, home, monkeypatch):
    run = home / 'a "run" \N{GREEK SMALL LETTER ALPHA}'
    command = "finetune", home / "set", "-o", run, "--model", "depthpolyp"
    first = cli(*command, "--minutes", 0.001)
    assert first.status == 0
    assert "split by video" in first.out and "Dice, on" in first.out and "before" in first.out
    trained, held_out = (
        {name[0] for name in (run / file).read_text().split()} for file in ("train.txt", "held-out.txt")
    )
    assert len(trained | held_out) == 4 and held_out and not trained & held_out

    recipe, record = read_recipe(run / "recipe.toml"), Segmenter(run / "model.onnx").record
    assert record.recipe["schedule"] == recipe.schedule.model_dump(mode="json")
    assert (record.name, record.training_data[-1]) == ("depthpolyp-finetuned", "set")
    assert "Non-commercial" in record.terms and "Kvasir-SEG" in record.training_data
    assert home.name.encode() not in (run / "model.onnx").read_bytes()
    (dice,) = (row for row in rows(run / "paired.csv") if row["metric"] == "dice")
    assert float(dice["value"]) == pytest.approx(float(dice["baseline_value"]), abs=0.05)

    start, learned = load_weights(WEIGHTS / "depthpolyp.safetensors")[0], load_weights(run / "weights.safetensors")[0]
    last = torch.load(run / "checkpoint.pt")["state"]["average"]
    for name, value in learned.state_dict().items():
        if name.endswith("running_mean"):
            assert torch.equal(value, start.state_dict()[name])
    name = "encoder.block4.1.mlp.fc2.weight"
    moved, whole = (weights[name] - start.state_dict()[name] for weights in (learned.state_dict(), last))
    assert (moved * whole).sum() / (whole**2).sum() == pytest.approx(1 - recipe.start_share, abs=0.1)

    # As an earlier release began it.
    checkpoint = torch.load(run / "checkpoint.pt")
    del checkpoint["recipe"]["loss"]["hold"]
    torch.save(checkpoint, run / "checkpoint.pt")
    (run / "recipe.toml").write_text(re.sub(r"\nhold = .*", "", (run / "recipe.toml").read_text("utf-8")), "utf-8")
    written = (run / "recipe.toml").read_bytes()
    monkeypatch.setattr("polypmeter.research.training.finetuning.run.write_model", lambda *_: run / "model.onnx")
    assert cli(*command).status == 0
    for change in (("--steps", 9), ("--held-out", 0.7)):
        assert "it was begun with" in cli(*command, *change).err
    assert (
        "holds the model to start from" in cli("finetune", home / "set", "-o", run, "--model", run / "model.onnx").err
    )
    assert (run / "recipe.toml").read_bytes() == written


def test_finetune_refuses_before_it_writes_over_anything(cli, home, tmp_path):
    (tmp_path / "train.txt").write_text("mine")
    for arguments, cause in [
        ((home / "set", "-o", tmp_path), "did not write"),
        ((home / "set", "-o", home / "set"), "the folder to learn from"),
        ((home / "gone", "-o", tmp_path / "run"), "no such folder"),
        ((home / "set", "-o", tmp_path / "run", "--minutes", 1, "--steps", 1), "either"),
        ((home / "set", "-o", tmp_path / "run", "--held-out", 1), "between 0 and 1"),
    ]:
        result = cli("finetune", *arguments, "--model", "depthpolyp")
        assert (result.status > 0, cause in result.err) == (True, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_recipe_finds_its_split_again_in_an_exports_zip_file(tmp_path):
    names = [f"{number}.png" for number in range(10)]
    label_exports.pictures(tmp_path / "set/images", *names)
    polygons = [[label_exports.CORNERS.ravel().tolist()]] * 8
    label_exports.put(tmp_path / "set/x.json", label_exports.coco_fields(names, polygons, ("snare", "polyp")))
    archive = Path(shutil.make_archive(tmp_path / "task", "zip", tmp_path / "set"))
    request = Request(archive, tmp_path / "run", "depthpolyp", mask_value="polyp", polyp_free=True)
    held_out, _ = _write_lists(request, archive)
    recipe = read_recipe(tmp_path / "run/recipe.toml")
    train, tune = (sources[0].examples(Path()) for sources in (recipe.train, recipe.tune))
    assert [one.name for one in tune] == [one.name for one in held_out]
    assert sorted(one.read()[1].any() for one in (*train, *tune)) == [False] * 3 + [True] * 7


def examples(names, video=lambda name: None):
    return [Example(name, Path(f"{name}.png"), None if "normal" in name else Path("m"), video(name)) for name in names]


@pytest.mark.parametrize("seed", range(5))
def test_no_patient_is_on_both_sides_and_both_have_polyp_free_frames(seed):
    names = [f"{kind}/{number}" for kind in ("polyp", "normal") for number in range(40)]
    patients = {name: f"P{place // 8}" for place, name in enumerate(names)}
    sides = split(examples(names, video=lambda name: name), patients, 0.25, seed)
    train, held_out = ({patients[one.name] for one in side} for side in (sides.train, sides.held_out))
    assert (sides.by, len(train), len(held_out), train & held_out) == ("patient", 8, 2, set())
    assert {one.mask is None for one in sides.held_out} == {True, False}


def test_without_patients_neighbours_stay_together_and_the_split_says_so():
    for video, words in ((None, "no patients are known"), ("seq1", "one patient or video")):
        sides = split(examples(map(str, range(100)), lambda _, video=video: video), {}, 0.25, 0)
        assert words in sides.by
        assert np.isin(np.bincount([int(one.name) // 5 for one in sides.held_out]), (0, 5)).all()
        assert len(sides.held_out) == 25


def test_a_table_of_patients_must_name_each_image_once(tmp_path):
    table, images = tmp_path / "patients.csv", examples(["1", "2"])
    table.write_text("Image;Patient ID\n1.png;007\n2;8.0\nother;9\n")
    assert read_patients(table, images, required=True) == {"1": "007", "2": "8"}
    for text, cause in (("1,A\n", "no patient for 1"), ("1,A\n2,B\n1,B\n", "line 4")):
        table.write_text(f"image,patient\n{text}")
        with pytest.raises(InputError, match=cause):
            read_patients(table, images, required=True)


def test_a_worse_model_and_more_false_alarms_are_said(tmp_path):
    def verdict(hit, false_alarms, names="abcdef", is_review=False):
        def scores(hit, false_alarms):
            counts = [[hit, 0, 100 - hit]] * 6 + [[0, number < false_alarms, 0] for number in range(6)]
            found = examples([*names, *"uvwxyz"])
            return [
                ImageScore(e, *np.array([c] * 3), i < 6, i < 6)
                for i, (e, c) in enumerate(zip(found, counts, strict=True))
            ]

        about = {"started_from": "accurate", "trained_on": 1, "held_out": 1, "split_by": "patient"}
        return judge(scores(60, 1), scores(hit, false_alarms), about, is_review, tmp_path)

    assert (verdict(100, 1).is_worse, verdict(100, 1).conclusion) == (
        False,
        "The new model is better on the held-out images.",
    )
    assert "within chance" in verdict(60, 1).conclusion
    assert "worse than accurate on the held-out images in: Dice." in verdict(25, 1).conclusion
    assert "0.750 before, 0.400 after, difference -0.350 (95%: -0.350 to -0.350)" in verdict(25, 1).lines[1]
    noisy = verdict(100, 6)
    assert noisy.is_worse and "0.167 before, 1.000 after, difference +0.833 (95%: +0.500 to +1.000)" in noisy.lines[3]
    assert "false alarms" in json.loads((tmp_path / "scores.json").read_text())["about"]["conclusion"]
    assert not verdict(25, 1, [f"{name}-accepted" for name in "abcdef"], is_review=True).is_worse


def taught(out, folder):
    """What each ten frames teach."""
    write_reviewed(out, None, folder)
    found = {one.name.split("-", 1)[1]: read_mask(one.mask).any() for one in find_examples(folder)}
    assert all(has_polyp != name.endswith("rejected") for name, has_polyp in found.items())
    return sorted({(int(name[:6]) // 10, name[7:]) for name in found})


def staged_review(folder, appearances, starts=(0, 70, 140), possible=()):
    polyps = [[(range(start, start + 10), (100, 80, 30))] for start in starts]
    video = staged.film(folder / "ward.mp4", polyps, frames=150, outside=())
    out = staged.stage(folder / "out", video, polyps, appearances=appearances, possible=possible)
    return out, partial(act, out, recording="ward")


def test_a_review_gives_what_was_drawn_accepted_and_rejected_and_nothing_unreviewed(tmp_path):
    out, review = staged_review(tmp_path, [(1, 0, 0), (0, 1, 0), (0, 0, 1)])
    with pytest.raises(InputError, match="no reviewed frame"):
        taught(out, tmp_path / "set")
    review("verdict", 1, verdict="accepted")
    review("verdict", 2, verdict="rejected")
    assert taught(out, tmp_path / "set") == [(0, "accepted"), (7, "rejected")]
    review("undo")
    review("outline", 3, index=145, polygon=SQUARE)
    assert taught(out, tmp_path / "set") == [(0, "accepted"), (14, "drawn")]


@pytest.mark.parametrize(
    "doubt",
    [
        {"appearances": [(1, 0), (0.2, 0.98)]},
        {"appearances": [(1, 0)]},
        {"appearances": [(1, 0), (0, 1)], "starts": (0, 40)},
        {"appearances": [(1, 0), (0, 1)], "possible": [[(range(70, 80), (30, 40, 15))]]},
    ],
    ids=["a little alike", "of unknown appearance", "soon after", "beside a possible polyp"],
)
def test_a_rejected_duplicate_does_not_teach_that_there_is_no_polyp(tmp_path, doubt):
    out, review = staged_review(tmp_path, **{"starts": (0, 70)} | doubt)
    review("verdict", 1, verdict="accepted")
    review("verdict", 2, verdict="rejected")
    assert taught(out, tmp_path / "set") == [(0, "accepted")]


def test_a_view_without_its_polyp_keeps_its_border_and_shows_none():
    rgb, maps = np.full((100, 100, 3), 200, np.uint8), np.zeros((100, 100, 7), np.float32)
    rgb[[0, -1]] = rgb[:, [0, -1]] = 0
    for turns in range(4):
        shown, moved = (np.rot90(pixels, turns).copy() for pixels in (rgb, maps))
        np.rot90(shown, -turns)[20:70, 55:90], np.rot90(moved, -turns)[20:70, 55:90] = 255, 1
        shown, moved = augment.without_polyp(shown, moved)
        assert (shown.shape, shown.max(), moved.max(), shown[[0, -1]].max()) == (rgb.shape, 200, 0, 0)
    maps[10:90, 10:90] = 1
    assert augment.without_polyp(rgb, maps)[1] is maps


def test_the_first_models_answers_are_held_away_from_polyps_and_its_false_alarms():
    first, mask = torch.full((1, 1, 96, 96), -6.0), torch.zeros(1, 1, 96, 96)
    first[..., 80:, 80:], mask[..., :16, :16] = 2, 1
    learned = first.clone()
    learned[..., 80:, 80:], learned[..., :24, :24] = -6, 5
    assert hold_loss(learned, first, mask) == 0
    assert hold_loss(first + 3, first, mask) == hold_loss(first - 3, first, mask) == 2.5


def test_confidence_is_set_back_by_as_much_as_it_rose_on_polyp_free_views(home):
    first, input_px = load_weights(WEIGHTS / "depthpolyp.safetensors")
    eager, held_out = copy.deepcopy(first), find_examples(home / "set")[:3]
    lower_confidence(eager, -1.5)
    assert rise_in_suspicion(first, eager, held_out, input_px) == pytest.approx(1.5, abs=1e-3)


def test_a_crop_of_mucosa_leaves_the_polyp_out():
    maps = np.zeros((72, 72, 7), np.float32)
    maps[8:20, 48:62] = 1
    for seed in range(10):
        rng = np.random.default_rng(seed)
        assert augment.warp(np.uint8(maps[..., :3]), maps, 56, False, (1, 1), rng, mucosa=True)[1].max() == 0


def test_a_bundled_models_name_brings_its_settings_and_a_safe_encoder_rate(tmp_path):
    def recipe(text):
        (tmp_path / "r.toml").write_text(text)
        return read_recipe(tmp_path / "r.toml")

    named, bundled = recipe(f'start_from = "accurate"\n{OWN}'), read_recipe(Path("accurate"))
    assert (named.network, named.input_px, named.export, named.terms, named.teacher) == (
        (bundled.network, bundled.input_px, bundled.export, bundled.terms, "accurate")
    )
    assert named.schedule.encoder_rate == 2.5e-5
    assert (
        recipe(f'start_from = "accurate"\n{OWN}'.replace("0.05", "0.05, encoder_rate = 1")).schedule.encoder_rate == 1
    )
    as_released = recipe(f'task = "segmentation"\nstart_from = "weights/depthpolyp.safetensors"\n{OWN}')
    assert (as_released.schedule.encoder_rate, as_released.teacher) == (None, None)


def test_train_shows_its_starting_score_and_says_when_it_ruins_a_model(cli, home, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polypmeter.research.training.train.write_model", lambda *_: None)
    for kind, suffix in (("images", "jpg"), ("masks", "png")):
        Path("data/set", kind).mkdir(parents=True)
        shutil.copy(clip.folder / f"{kind}/12.{suffix}", f"data/set/{kind}")
    Path("r.toml").write_text(f'task = "segmentation"\nstart_from = "weights/depthpolyp.safetensors"\n{OWN}')
    told = cli("train", "r.toml", "-o", "run").err
    for words in (
        "set encoder_rate = 0.0001",
        "at the start",
        "worse than the one it started from: set (trained on)/dice",
    ):
        assert words in told


def test_shipped_recipes_run_by_name_from_anywhere(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paper = tomllib.loads((locations.SHIPPED / "recipes/paper.toml").read_text())
    assert read_recipe(Path("paper")).teacher == read_recipe(Path("recipes/paper.toml")).teacher == paper["teacher"]
    Path("mine.toml").write_text('include = ["paper", "parts/hospitals"]\nseed = 7')
    assert len(read_recipe(Path("mine.toml")).train) > 5
    assert "give a TOML file, or one of accurate" in cli("train", "papre", "-o", "run").err
    with pytest.raises(UsageError, match="No such file"):
        read_recipe(Path("paper.toml"))
    with pytest.raises(UsageError, match=r"first run `polypmeter train mpse-warmup -o runs.mpse-warmup`"):
        load_weights(Path(read_recipe(Path("kvasir-folds")).start_from))
    for name, stage in (("accurate", "stages/accurate-large"), ("depthpolyp", "depthpolyp"), ("mpse", "mpse")):
        with pytest.raises(UsageError, match=rf"`git show 434ebd3:weights/{name}\.safetensors`"):
            load_weights(Path(read_recipe(Path(stage)).start_from))
