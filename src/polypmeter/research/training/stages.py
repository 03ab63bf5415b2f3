"""A recipe whose `start_from` names another recipe: that one is an earlier stage, and is trained first."""

from dataclasses import dataclass
from pathlib import Path

from polypmeter.errors import UsageError
from polypmeter.research.training.locations import recipe_path
from polypmeter.research.training.recipe import Recipe, RecogniserRecipe, read_recipe

_EARLIER_FOLDER = "start"


@dataclass(frozen=True)
class Stage:
    recipe: Recipe
    folder: Path

    @property
    def start_from(self) -> str | None:
        """As a model or weights."""
        return str(self.folder / _EARLIER_FOLDER / "model.onnx") if is_staged(self.recipe) else self.recipe.start_from


def is_staged(recipe: Recipe) -> bool:
    return Path(recipe.start_from or "").suffix == ".toml"


def stages_of(recipe: Recipe, folder: Path) -> list[Stage]:
    """Earliest first. All are read and compared now, so that a slip in one does not show after hours."""
    stages = [Stage(recipe, folder)]
    while is_staged(later := stages[0].recipe):
        path = recipe_path(str(later.start_from))
        earlier = read_recipe(path)
        if isinstance(earlier, RecogniserRecipe) or (earlier.task, earlier.network) != (later.task, later.network):
            raise UsageError(f"{path}: an earlier stage must have the task and the network of the one that follows it")
        if any(earlier == stage.recipe for stage in stages):
            raise UsageError(f"{path}: the recipe starts from itself")
        stages.insert(0, Stage(earlier, stages[0].folder / _EARLIER_FOLDER))
    return stages
