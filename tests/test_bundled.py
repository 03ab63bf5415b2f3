"""The committed recipes, weights and model files belong together."""

from pathlib import Path

import numpy as np
import pytest

from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import resize
from polypmeter.media.stills import read_image
from polypmeter.research.datasets.prompts import read_prompts
from polypmeter.research.datasets.splits import Split
from polypmeter.research.training.optimiser import rate_share
from polypmeter.research.training.recipe import SizeSource, read_recipe
from polypmeter.research.training.stages import stages_of
from polypmeter.research.training.teachers import to_tensor
from polypmeter.research.training.weights import load_weights
from polypmeter.runtime.model_file import BUNDLED, BUNDLED_NAMES, open_model

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in BUNDLED_NAMES.items() for name in names])
def test_each_model_carries_its_committed_recipe_and_its_terms(name, kind):
    record = open_model(name, kind).record
    recipe = read_recipe(ROOT / f"recipes/{name}.toml")
    assert type(recipe).model_validate(record.recipe) == recipe
    assert "Non-commercial" in record.terms
    assert b"site-packages" not in (BUNDLED / f"{name}.onnx").read_bytes()


@pytest.mark.parametrize("name", ["accurate", "depthpolyp"])
def test_the_trainable_weights_are_those_that_run(name, clip):
    rgb = read_image(clip.folder / "images/10.jpg")
    network, input_px = load_weights(ROOT / f"weights/{name}.safetensors")
    probability, depth = (x[0, 0].detach().numpy() for x in network(to_tensor([resize(rgb, input_px, input_px)])))
    prediction = Segmenter(name).predict(rgb)
    assert np.abs(prediction.probability - probability).mean() < 0.01
    assert np.abs(prediction.inverse_depth - depth).mean() < 0.02


def test_the_stages_of_accurate_lead_back_to_released_weights():
    stages = stages_of(read_recipe(Path("accurate")), Path("run"))
    assert [stage.recipe.schedule.steps for stage in stages] == [1600, 1100, 640]
    assert {stages[0].start_from, *(stage.recipe.teacher for stage in stages)} == {
        "runs/accurate-434ebd3/weights.safetensors"
    }


def test_the_files_keep_to_their_budgets():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 60e6
    assert sum(path.stat().st_size for path in (ROOT / "weights").iterdir()) <= 90e6


def test_the_papers_schedule():
    schedule = read_recipe(ROOT / "recipes/paper.toml").schedule
    assert (schedule.epochs, schedule.batch, schedule.rate, schedule.weight_decay) == (200, 16, 1e-4, 1e-4)
    shares = [rate_share(step, 1000, schedule) for step in (49, 100, 550, 999)]
    assert shares == pytest.approx([0.5, 1, 0.5, 0], abs=1e-4)


@pytest.mark.parametrize(
    "path", sorted([*ROOT.glob("recipes/*.toml"), *ROOT.glob("recipes/stages/*.toml")]), ids=lambda path: path.stem
)
def test_no_recipe_trains_on_tuning_data_or_touches_report_only_data(shared, path):
    def uses(sources):
        real = [source for source in sources if source.folder.split("/")[0] not in ("simulated", "Polyp-Size")]
        return {(source.folder, example.video or example.name) for source in real for example in images(source)}

    def images(source):
        if isinstance(source, SizeSource):
            return [image for polyp in source.polyps(data) for image in polyp.images]
        return source.examples(data)

    def kvasir(name):
        return {("Kvasir-SEG", image) for image in (data / "Kvasir-SEG" / name).read_text().split()}

    data, recipe = shared / "data", read_recipe(path)
    tuning = kvasir("tune.txt") | {("CVC-ClinicDB", str(n)) for n in (27, 28, 29)}
    tuning |= {("PolypGen", f"seq{n}") for n in (1, 4, 6, 15)} | {("PolypGen-negative", f"seq{n}") for n in (8, 14, 23)}
    report_only = kvasir("val.txt") | {("PolypGen", f"seq{n}") for n in range(18, 23)}
    normal = (data / "GastroVision-negative/tune.txt").read_text().split()
    tuning |= {("GastroVision-negative", image) for image in normal} | uses([Split(folder="PolypGen-centres/C5")])
    may_train = {"Kvasir-SEG", "CVC-ClinicDB", "PolypGen", "PolypGen-negative", "BKAI-IGH", "GastroVision-negative"}
    may_train |= {f"PolypGen-centres/C{number}" for number in (1, 2, 3, 4)}
    trained = uses((*recipe.train, *getattr(recipe, "unlabelled", ())))
    if recipe.task == "instruments":
        prompts = [one for one in read_prompts(ROOT / recipe.prompts, data) if one.group in recipe.train_groups]
        trained |= {(one.folder, one.example.video or one.example.name) for one in prompts}
    assert {folder for folder, _ in trained} <= may_train
    assert not trained & (tuning | report_only)
    assert uses((*recipe.tune, *getattr(recipe, "calibrate", ()))) <= tuning
    if path.stem == "paper":
        assert len(trained) == 800
