"""polypmeter train"""

from pathlib import Path
from typing import Annotated

import typer

from polypmeter.cli.common import DataFolder, Out, TrainingDevice, require_training, say
from polypmeter.errors import UsageError


def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe, or the name of a shipped one, such as paper.")],
    out: Out,
    data: DataFolder = Path("data"),
    fold: Annotated[int | None, typer.Option(min=1, max=5, help="For size: the fold to hold out.")] = None,
    stop_at_step: Annotated[int | None, typer.Option(min=1, help="Save and stop after this step.")] = None,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches; of use with a GPU.")] = 0,
    device: TrainingDevice = "auto",
) -> None:
    """Train a segmenter, a size model, the instrument model or the recogniser. Run the same command again to resume."""
    require_training("training")
    from polypmeter.research.training import train as training
    from polypmeter.research.training.recipe import RecogniserRecipe, SizeRecipe, read_recipe
    from polypmeter.research.training.stages import is_staged

    plan = read_recipe(recipe)
    if fold is not None:
        if not isinstance(plan, SizeRecipe):
            raise UsageError("--fold is for size recipes")
        if is_staged(plan):
            raise UsageError("--fold would not hold the fold out of an earlier stage; train that stage on its own")
        plan = plan.for_fold(fold)
    if isinstance(plan, RecogniserRecipe):
        from polypmeter.research.training.recogniser import train_recogniser

        say(str(train_recogniser(plan, data, out)))
    elif model := training.train(plan, data, out, stop_at_step=stop_at_step, workers=workers, device=device):
        say(str(model))
