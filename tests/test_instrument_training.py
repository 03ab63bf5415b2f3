"""The instrument task, from a table of prompts to a model file."""

import cv2
import numpy as np
import pytest

from pictures import disc, tissue
from polypmeter.media.stills import write_image
from polypmeter.research.training.labelling import Labeller
from polypmeter.runtime.model_file import read_record

RECIPE = """
    task = "instruments"
    name = "tiny"
    labeller = "none"
    prompts = "prompts.csv"
    train_groups = ["first"]
    tune_groups = ["second"]
    input_px = 64
    train = [{ folder = "frames" }]
    tune = [{ folder = "frames" }]
    schedule = { steps = 60, batch = 4, rate = 3e-3 }
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Twelve frames, of which eight show a blue sheath. The labeller outlines whatever is blue."""
    rows = ["folder,image,group,tip_x,tip_y,base_x,base_y"]
    for number in range(12):
        rgb, x = tissue(96, 96, number), 25 + 6 * number
        if number < 8:
            cv2.line(rgb, (x, 95), (x - 5, 55), (90, 150, 250), 12)
            rows.append(f"frames,{number},{'second' if number in (2, 5) else 'first'},{(x - 5) / 96},0.6,{x / 96},0.95")
        write_image(tmp_path / f"frames/images/{number}.png", rgb)
        write_image(tmp_path / f"frames/masks/{number}.png", disc((96, 96), 40, 30, 12))
    (tmp_path / "prompts.csv").write_text("\n".join(rows))
    (tmp_path / "recipe.toml").write_text(RECIPE)
    monkeypatch.setattr(Labeller, "_outlined", lambda _, rgb, points_xy: (rgb[..., 2] > 200).astype(np.uint8))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_recipe_gives_a_model_that_outlines_held_out_sheaths(cli, project):
    assert cli("train", "recipe.toml", "--data", ".", "-o", "runs/tiny").status == 0
    held_out = read_record(project / "runs/tiny/model.onnx").held_out
    assert held_out["second/dice"] > 0.6
    assert held_out["frames/empty"] >= 0.75  # The frames that the prompts list would make it a third.
    assert len(list(project.glob("runs/teacher-cache/instrument-labels/*.jpg"))) == 8


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("recipe.toml", '["second"]', '["third"]', "no prompt is of the group third"),
        ("recipe.toml", '["second"]', '["first"]', "both trains and tunes"),
        ("prompts.csv", "0.95", "91", "four numbers from 0 to 1"),
        ("prompts.csv", "frames,3,", "frames,33,", "'33', which is not in frames"),
    ],
)
def test_a_mistake_in_the_prompts_is_named(cli, project, file, old, new, cause):
    (project / file).write_text((project / file).read_text().replace(old, new))
    assert cause in cli("train", "recipe.toml", "--data", ".", "-o", "runs/tiny").err
