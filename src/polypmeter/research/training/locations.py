"""Where the recipes and trainable weights that come with polypmeter lie, and which file a name means."""

from pathlib import Path

from polypmeter.errors import UsageError
from polypmeter.research.training.shipping import TRAINABLE
from polypmeter.runtime.model_file import BUNDLED

_IN_WHEEL = Path(__file__).parent / "shipped"
SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[4]
"""Holds `recipes` and `weights`. An editable install has them at the top of its clone."""
_RELEASED = {
    "accurate-434ebd3": "434ebd3:weights/accurate",
    "depthpolyp-434ebd3": "434ebd3:weights/depthpolyp",
    "mpse-434ebd3": "434ebd3:weights/mpse",
}


def recipe_path(recipe: str | Path, beside: Path = Path()) -> Path:
    """A file or, where there is none, the shipped recipe that `NAME` or `recipes/NAME.toml` means."""
    path, given = beside / recipe, Path(recipe)
    if path.is_file():
        return path
    if given.parts[:1] == ("recipes",) and (SHIPPED / given).is_file():
        return SHIPPED / given
    if given.suffix or given.is_absolute():
        return path
    if (named := SHIPPED / "recipes" / f"{recipe}.toml").is_file():
        return named
    names = ", ".join(sorted(file.stem for file in (SHIPPED / "recipes").glob("*.toml")))
    raise UsageError(f"{recipe}: no such recipe; give a TOML file, or one of {names}")


def model_file(model: str | Path) -> Path | None:
    """Of a bundled model or of a model file, as against weights or a hub's name."""
    if model in TRAINABLE:
        return BUNDLED / f"{model}.onnx"
    return Path(model) if Path(model).suffix == ".onnx" else None


def weights_path(model: str | Path) -> Path:
    """The trainable weights of a bundled model or of a model file, or a weights file itself. Outside a clone,
    `weights/NAME.safetensors` is the bundled model's."""
    path = Path(model)
    is_clones = path.parent == Path("weights") and path.suffix == ".safetensors" and not path.exists()
    if model in TRAINABLE or (path.stem in TRAINABLE and is_clones):
        return SHIPPED / "weights" / f"{path.stem}.safetensors"
    if path.suffix != ".onnx":
        return path
    for beside in (path.with_suffix(".safetensors"), path.with_name("weights.safetensors")):
        if beside.is_file():
            return beside
    if path.stem in TRAINABLE:  # A copy or an export of it. The caller compares their ids.
        return weights_path(path.stem)
    raise UsageError(f"{model}: it has no trainable weights; the weights.safetensors of its run must lie beside it")


def missing(path: Path, what: str) -> UsageError:
    """A shipped recipe may start from the run of another, or from a release's weights."""
    stage = path.parent.name
    if path.name == "weights.safetensors" and stage in _RELEASED:
        command = f"git show {_RELEASED[stage]}.safetensors"
        return UsageError(f"{path}: no such {what}; save there what `{command}` prints in a clone of polypmeter")
    if path.name == "weights.safetensors" and (SHIPPED / "recipes" / f"{stage}.toml").is_file():
        return UsageError(f"{path}: no such {what}; first run `polypmeter train {stage} -o {path.parent}`")
    return UsageError(f"{path}: no such {what}; give a run's weights.safetensors, or {', '.join(TRAINABLE)}")
