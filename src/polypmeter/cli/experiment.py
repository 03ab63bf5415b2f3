"""polypmeter experiment"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from polypmeter.cli.common import DataFolder, Out, TrainingDevice, require_training, say
from polypmeter.errors import UsageError


class Name(StrEnum):
    QUADRANTS = "quadrants"
    CROSS_DATASET = "cross-dataset"
    ABLATIONS = "ablations"
    SIZE_ABLATIONS = "size-ablations"
    SIZE_OPTIONS = "size-options"
    SIZE_PLOTS = "size-plots"


def experiment(
    name: Annotated[Name, typer.Argument(help="The first three are DepthPolyp's, and the others MPSE's.")],
    out: Out = Path("runs/experiments"),
    recipe: Annotated[
        Path | None,
        typer.Option(help="What every arm starts from; a file or a name. Else paper or polyp-size."),
    ] = None,
    data: DataFolder = Path("data"),
    baseline: Annotated[
        list[str] | None, typer.Option(help="segformer-b0 (the default), unet, or module:name of your own network.")
    ] = None,
    distil_steps: Annotated[
        int | None, typer.Option(min=1, help="Start from a MiT-B0 that imitated DINOv2 for so many steps.")
    ] = None,
    distil_from: Annotated[str, typer.Option(help="That DINOv2, by name or folder.")] = "facebook/dinov2-small",
    device: TrainingDevice = "auto",
) -> None:
    """Rerun a table of either paper. Run it again to resume; experiments in one folder share their arms."""
    require_training("an experiment")
    from polypmeter.research.evaluation.tables import write_tables
    from polypmeter.research.experiments import arms, depthpolyp, mpse, mpse_plots
    from polypmeter.research.experiments.segmenters import Distillation, Segmenters
    from polypmeter.research.experiments.sizers import Sizers
    from polypmeter.research.training.recipe import InstrumentRecipe, RecogniserRecipe, SizeRecipe, read_recipe

    of_size = {Name.SIZE_ABLATIONS: mpse.ablations, Name.SIZE_OPTIONS: mpse.options, Name.SIZE_PLOTS: mpse_plots.plots}
    if baseline and name not in (Name.QUADRANTS, Name.CROSS_DATASET):
        raise UsageError("--baseline is for quadrants and cross-dataset")
    if distil_steps and name in of_size:
        raise UsageError("--distil-steps is for DepthPolyp's experiments")
    base = read_recipe(recipe or Path("recipes", "polyp-size.toml" if name in of_size else "paper.toml"))
    if isinstance(base, RecogniserRecipe | InstrumentRecipe) or isinstance(base, SizeRecipe) != (name in of_size):
        raise UsageError(f"{name} needs a {'size' if name in of_size else 'segmentation'} recipe")
    if isinstance(base, SizeRecipe):
        sizers = Sizers(base, data, out, device)
        about, tables = sizers.about, of_size[name](sizers, out / name)
    else:
        baselines = [arms.baseline(one) for one in dict.fromkeys(baseline or ["segformer-b0"])]
        segmenters = Segmenters(
            base, data, out, Distillation(distil_from, distil_steps) if distil_steps else None, device
        )
        run = {Name.QUADRANTS: depthpolyp.quadrants, Name.CROSS_DATASET: depthpolyp.cross_dataset}
        about, tables = segmenters.about, run.get(name, depthpolyp.ablations)(segmenters, baselines, out / name)
    say(write_tables(out / name, about, tables))
