"""polypmeter evaluate"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polypmeter.cli.common import CalibrationFile, MaskValue, Out, SizeModel, require_positive, say
from polypmeter.errors import InputError, UsageError
from polypmeter.progress import warn

if TYPE_CHECKING:
    from polypmeter.pipeline.options import Options
    from polypmeter.research.datasets.procedures import LabelledProcedure

_CAVEATS = {
    "spliced": "splices are easier than life, since their polyps come from different patients",
    "simulated": "simulated footage says little about real polyps",
}


def evaluate(
    data: Annotated[
        Path, typer.Argument(help="A public data set as released, images/ beside masks/, or videos with their truth.")
    ],
    out: Out,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", help="accurate (the default), depthpolyp, or a model file. Repeat it to compare."),
    ] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(help="Score this folder of masks. It may be repeated, and go with --model.")
    ] = None,
    prediction_value: Annotated[
        str | None, typer.Option(metavar="V,...", help="As --mask-value, for the masks of --predictions.")
    ] = None,
    mask_value: MaskValue = None,
    only: Annotated[str | None, typer.Option(help="A list of images in the data set's folder, as val.txt.")] = None,
    videos: Annotated[str, typer.Option(metavar="A,B,...", help="Only these videos, as seq18,seq19.")] = "",
    polyp_free: Annotated[bool, typer.Option("--polyp-free", help="Images without masks show no polyp.")] = False,
    degraded: Annotated[bool, typer.Option("--degraded", help="Also score under the paper's Table 3.")] = False,
    each_degradation: Annotated[bool, typer.Option("--each-degradation", help="And under each of its rows.")] = False,
    write_degraded: Annotated[
        bool, typer.Option("--write-degraded", help="Only write the degraded images, for another tool to run on.")
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Score images by the quick pass, which video frames get.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Of the degradations.")] = 0,
    fps: Annotated[float | None, typer.Option(help="Also score tracking, on sequences taken at this rate.")] = None,
    min_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="As for analyze.")] = None,
    steadiness: Annotated[bool, typer.Option("--steadiness", help="With --fps: how much a size moves.")] = False,
    invariance: Annotated[
        bool, typer.Option("--invariance", help="Only score how the learned size moves when the picture changes.")
    ] = False,
    sizes: Annotated[Path | None, typer.Option(help="Score sizes, against this table of true ones.")] = None,
    folds: Annotated[str, typer.Option(metavar="1,2,...", help="For sizes: only these folds.")] = "",
    masks: Annotated[Path | None, typer.Option(help="For sizes: these masks, not the model's.")] = None,
    relative_depth: Annotated[Path | None, typer.Option(help="For sizes: these maps; larger is nearer.")] = None,
    size_model: SizeModel = None,
    calibration: CalibrationFile = None,
) -> None:
    """Score models, or other tools' masks, against a labelled data set, and compare them."""
    from polypmeter.pipeline.options import MIN_CONFIDENCE, Options
    from polypmeter.research.datasets.procedures import find_procedures
    from polypmeter.research.datasets.size_sets import polyp_size_table

    if prediction_value is not None and not predictions:
        raise UsageError("--prediction-value needs --predictions")
    degraded |= write_degraded
    names = tuple(filter(None, map(str.strip, videos.split(","))))
    least = MIN_CONFIDENCE if min_confidence is None else min_confidence
    if invariance:
        others = predictions, polyp_free, degraded, each_degradation, quick, fps, steadiness, min_confidence
        if any((*others, sizes, folds, masks, relative_depth, calibration)):
            raise UsageError("--invariance takes only --model, --size-model, --only, --videos and --mask-value")
        labelled_set = {"folder": str(data), "only": only, "videos": names, "mask_value": mask_value}
        _evaluate_invariance(labelled_set, out, _only_model(models), size_model)
        return
    if not sizes and (procedures := find_procedures(data, names)):
        for_images = predictions, mask_value, only, polyp_free, degraded, each_degradation, quick, fps, steadiness
        if any(for_images) or folds or masks or relative_depth:
            raise UsageError(
                "whole procedures take only --model, --videos, --min-confidence, --size-model and --calibration"
            )
        options = Options.checked(
            model=_only_model(models), min_confidence=least, size_model=size_model, calibration=calibration
        )
        _evaluate_procedures(data, out, procedures, options)
        return
    if sizes or polyp_size_table(data):
        for_outlines = predictions, videos, polyp_free, degraded, each_degradation, quick, fps
        if any(for_outlines) or min_confidence is not None:
            raise UsageError("of the options for outlines, only --model and --only apply to sizes")
        paths = {"sizes": sizes, "masks": masks, "relative_depth": relative_depth}
        split = {name: _found(path, data) for name, path in paths.items() if path}
        fields = split | {"only": only, "mask_value": mask_value}
        _evaluate_sizes(data, out, _only_model(models), fields, folds, size_model, calibration)
        return
    if folds or masks or relative_depth or (steadiness and not fps):
        raise UsageError("--folds, --masks and --relative-depth need --sizes, and --steadiness needs --fps")

    from polypmeter.research.datasets.degradations import PROBABILITIES
    from polypmeter.research.datasets.splits import Split
    from polypmeter.research.evaluation import images, run
    from polypmeter.research.evaluation.depth import find_depth_frames, score_depth
    from polypmeter.research.evaluation.predictors import FolderPredictor, ModelPredictor, Predictor
    from polypmeter.research.evaluation.sizes.patches import score_patches
    from polypmeter.research.evaluation.tables import write_tables
    from polypmeter.sizing.sizer import Sizer

    require_positive(fps, "--fps")
    conditions = [images.DEGRADED, *PROBABILITIES] if each_degradation else [images.DEGRADED] if degraded else []
    labelled = Split(folder=str(data), only=only, videos=names, polyp_free=polyp_free, mask_value=mask_value)
    if write_degraded:
        if models or predictions or quick or fps:
            raise UsageError("--write-degraded scores nothing; leave out --model, --predictions, --quick and --fps")
        if out.resolve().is_relative_to(data.resolve()):
            raise UsageError(f"{out}: the degraded images would become part of the data set; give a folder outside it")
        examples = labelled.examples(Path())
        for condition in conditions:
            images.write_degraded(examples, condition, seed, out / condition)
            say(str(out / condition / "images"))
        return
    if predictions and ((quick and not models) or steadiness):
        raise UsageError("--predictions scores finished masks; --quick and --steadiness need a model to run")
    models = models or ([] if predictions else ["accurate"])
    predictors: list[Predictor] = [ModelPredictor(model, quick) for model in models]
    methods = run.named(predictors + [FolderPredictor(folder, prediction_value) for folder in predictions or ()])
    about = run.about_methods(methods) | {"data": " ".join(filter(None, (data.resolve().name, only, videos)))}

    if not predictions and (frames := find_depth_frames(data)):
        depth = score_depth(frames, ModelPredictor(_only_model(models), quick))
        say(write_tables(out, about, {"depth": depth, "patches": score_patches(frames)}))
        return
    examples, steady = labelled.examples(Path()), _only_model(models) if steadiness else None
    tracking = run.evaluate_videos(examples, methods, fps, least) if fps else {}
    if steady and fps:
        tracking |= run.evaluate_steadiness(examples, steady, Sizer(size_model, calibration), fps)
    tables = run.evaluate_images(examples, methods, conditions, seed, out) | tracking
    say(write_tables(out, about | ({"seed": seed} if conditions else {}) | ({"fps": fps} if fps else {}), tables))


def _only_model(models: Sequence[str] | None) -> str:
    if models and len(models) > 1:
        raise UsageError("several models are compared on outlines and tracking; for anything else, give one at a time")
    return models[0] if models else "accurate"


def _found(path: Path, data: Path) -> str:
    """A name in the data set's folder, or else a path."""
    return str(path if (data / path).exists() else path.absolute())


def _evaluate_procedures(data: Path, out: Path, procedures: Sequence["LabelledProcedure"], options: "Options") -> None:
    from polypmeter.research.evaluation.procedures.run import score_procedures
    from polypmeter.research.evaluation.procedures.scores import procedure_tables
    from polypmeter.research.evaluation.tables import write_tables

    scores, problems = score_procedures(procedures, options, out)
    for problem in problems:
        warn(problem)
    if scores:
        footage = sorted({score.truth.footage for score in scores.values()})
        about = {
            "data": data.resolve().name,
            "procedures": f"{len(scores)} of {len(procedures)}" if problems else len(scores),
            "footage": "; ".join(f"{kind}: {_CAVEATS[kind]}" if kind in _CAVEATS else kind for kind in footage),
            "model": Path(options.model).name,
            "min_confidence": options.min_confidence,
        }
        say(write_tables(out, about, procedure_tables(scores)))
    if problems:
        raise typer.Exit(1)


def _evaluate_invariance(fields: Mapping[str, object], out: Path, model: str, size_model: Path | None) -> None:
    from polypmeter.detection.segmenter import Segmenter
    from polypmeter.research.datasets.splits import Split
    from polypmeter.research.evaluation.sizes.invariance import invariance_rows
    from polypmeter.research.evaluation.tables import write_tables
    from polypmeter.sizing.sizer import Sizer

    split, sizer = Split.model_validate(fields), Sizer(size_model)
    correction = sizer.record.stills["learned"]
    rows = invariance_rows(
        split.examples(Path()), Segmenter(model), lambda one: correction.apply(sizer.learned_mm(one))
    )
    if not rows:
        raise InputError(Path(split.folder), "none of its polyps is seen whole, sharp and alone")
    data = " ".join(filter(None, (Path(split.folder).resolve().name, split.only, *split.videos)))
    say(
        write_tables(out, {"data": data, "size_model": sizer.record.name, "outlines": "labelled"}, {"invariance": rows})
    )


def _evaluate_sizes(
    data: Path,
    out: Path,
    model: str,
    fields: Mapping[str, str | None],
    folds: str,
    size_model: Path | None,
    calibration: Path | None,
) -> None:
    from polypmeter.detection.segmenter import Segmenter
    from polypmeter.research.datasets.size_sets import FOLDS, SizeSplit
    from polypmeter.research.evaluation.sizes.observing import SizeSetObserver
    from polypmeter.research.evaluation.sizes.run import evaluate_sizes, sizers_by_fold
    from polypmeter.research.evaluation.tables import write_tables

    numbers = folds.replace(",", " ").split()
    if not set(numbers) <= set(map(str, range(1, FOLDS + 1))):
        raise UsageError(f"--folds takes numbers from 1 to {FOLDS}, not {folds!r}")
    split = SizeSplit.model_validate({**fields, "folder": str(data.resolve()), "folds": numbers})
    segmenter = Segmenter(model)
    observer = SizeSetObserver(split, Path(), segmenter, scales=True)
    sizers = sizers_by_fold(observer, size_model, calibration)
    record = next(iter(sizers.values())).record
    about = {
        "data": " ".join(filter(None, (observer.root.name, split.only, folds and f"folds {folds}"))),
        "outlines": "given masks" if split.masks else segmenter.record.name,
        "size_model": record.name,
        "trained_on": ", ".join(record.training_data),
        "calibration": calibration.name if calibration else record.tracks["learned"].calibrated_on,
    }
    say(write_tables(out, about, evaluate_sizes(observer, sizers, out)))
