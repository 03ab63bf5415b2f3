"""polypmeter evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from polypmeter.cli.common import Out, require_positive, say
from polypmeter.errors import UsageError


def evaluate(
    data: Annotated[Path, typer.Argument(help="A public data set as released, or images/ beside masks/.")],
    out: Out,
    model: Annotated[str | None, typer.Option(help="accurate (the default), depthpolyp, or a model file.")] = None,
    predictions: Annotated[Path | None, typer.Option(help="Score this folder of masks, not a model.")] = None,
    only: Annotated[str | None, typer.Option(help="A list of images in the data set's folder, as val.txt.")] = None,
    videos: Annotated[str, typer.Option(metavar="A,B,...", help="Only these videos, as seq18,seq19.")] = "",
    polyp_free: Annotated[bool, typer.Option("--polyp-free", help="Images without masks show no polyp.")] = False,
    degraded: Annotated[bool, typer.Option("--degraded", help="Also score under the paper's Table 3.")] = False,
    each_degradation: Annotated[bool, typer.Option("--each-degradation", help="And under each of its rows.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Of the degradations.")] = 0,
    fps: Annotated[float | None, typer.Option(help="Also score tracking, on sequences taken at this rate.")] = None,
    min_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="As for analyze.")] = None,
) -> None:
    """Score a model, or another tool's masks, against a labelled data set."""
    from polypmeter.datasets.degradations import PROBABILITIES
    from polypmeter.datasets.splits import Split
    from polypmeter.evaluation.depth import find_depth_frames, score_depth
    from polypmeter.evaluation.images import DEGRADED
    from polypmeter.evaluation.predictors import FolderPredictor, ModelPredictor
    from polypmeter.evaluation.run import evaluate_images, evaluate_videos
    from polypmeter.evaluation.tables import write_tables
    from polypmeter.pipeline.analyzer import MIN_CONFIDENCE

    require_positive(fps, "--fps")
    conditions = [DEGRADED, *PROBABILITIES] if each_degradation else [DEGRADED] if degraded else []
    if predictions and (model or conditions or fps):
        raise UsageError("--predictions scores finished masks; --model, degradations and --fps need a model to run")
    model = model or "accurate"
    predict = FolderPredictor(predictions) if predictions else ModelPredictor(model)
    about = predict.about | {"data": " ".join(filter(None, (data.resolve().name, only, videos)))}

    if isinstance(predict, ModelPredictor) and (frames := find_depth_frames(data)):
        say(write_tables(out, about, {"depth": score_depth(frames, predict)}))
        return
    names = tuple(filter(None, map(str.strip, videos.split(","))))
    examples = Split(folder=str(data), only=only, videos=names, polyp_free=polyp_free).examples(Path())
    least = MIN_CONFIDENCE if min_confidence is None else min_confidence
    tracking = evaluate_videos(examples, model, fps, least) if fps else {}
    tables = evaluate_images(examples, predict, conditions, seed, out) | tracking
    say(write_tables(out, about | ({"seed": seed} if conditions else {}) | ({"fps": fps} if fps else {}), tables))
