"""polypmeter train"""

from pathlib import Path
from typing import Annotated

import typer

from polypmeter.cli.common import Out, say
from polypmeter.errors import UsageError


def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe, such as those in the repository's recipes/.")],
    out: Out,
    data: Annotated[Path, typer.Option(help="The folder that the recipe's data sets lie in.")] = Path("data"),
    fold: Annotated[int | None, typer.Option(min=1, max=5, help="For size: the fold to hold out.")] = None,
    stop_at_step: Annotated[int | None, typer.Option(min=1, help="Save and stop after this step.")] = None,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches; of use with a GPU.")] = 0,
) -> None:
    """Train a segmenter or a size model. Run the same command again to resume."""
    try:
        import tensorboard  # noqa: F401  Without it, accelerate would log nothing and say little.

        from polypmeter.training import train as training
        from polypmeter.training.recipe import SizeRecipe, read_recipe
    except ModuleNotFoundError as error:
        raise UsageError(
            f"training needs {error.name}; in a clone of polypmeter, run: pip install '.[train]'"
        ) from None

    plan = read_recipe(recipe)
    if fold is not None:
        if not isinstance(plan, SizeRecipe):
            raise UsageError("--fold is for size recipes")
        plan = plan.for_fold(fold)
    if model := training.train(plan, data, out, stop_at_step=stop_at_step, workers=workers):
        say(str(model))
