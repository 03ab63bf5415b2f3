"""One evaluation of sizes: its tables and plots."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from polypmeter.errors import UsageError
from polypmeter.reports.csv_files import Row
from polypmeter.research.datasets.size_sets import SizedPolyp
from polypmeter.research.evaluation.sizes.agreement import Estimate, agreement_rows, chance_rows, class_rows
from polypmeter.research.evaluation.sizes.baselines import cross_fitted, predictors
from polypmeter.research.evaluation.sizes.observing import SizeSetObserver
from polypmeter.research.evaluation.sizes.plots import write_plots
from polypmeter.results import SIZE_CLASSES, size_class
from polypmeter.sizing.sizer import Sizer
from polypmeter.sizing.sources import sources

_OUTCOMES = ("two_sided", "lower_bound", "unsized", "missed")


def sizers_by_fold(observer: SizeSetObserver, size_model: Path | None, calibration: Path | None) -> dict[int, Sizer]:
    """`{fold}` in the model's path stands for each polyp's fold. A model may not be scored on a fold that made it."""
    sizers = {}
    for fold in sorted({polyp.fold for polyp in observer.polyps}):
        path = str(size_model).replace("{fold}", str(fold)) if size_model else None
        sizers[fold] = sizer = Sizer(path, calibration)
        for source in (*sizer.record.recipe["train"], *sizer.record.recipe["calibrate"]):
            if Path(source["folder"]).name == observer.root.name and fold in source.get("folds", ()):
                raise UsageError(f"{path} was fitted on fold {fold}; give --folds, or {{fold}} in its path")
    return sizers


def evaluate_sizes(observer: SizeSetObserver, sizers: dict[int, Sizer], out: Path) -> dict[str, list[Row]]:
    """Writes the plots, and returns the tables.

    A lower bound is not scored against a measured size. Against a class it is, as that was judged from the same view.
    """
    outcomes: dict[SizedPolyp, str] = {}
    polyps: list[Row] = []
    by_source: dict[str, list[Estimate]] = defaultdict(list)
    values: dict[str, dict[SizedPolyp, float]] = defaultdict(dict)
    for seen in observer:
        polyp, sizer = seen.polyp, sizers[seen.polyp.fold]
        outcomes[polyp] = "unsized" if seen.chosen else "missed"
        head: Row = {"polyp": polyp.name, "fold": polyp.fold, "true_mm": polyp.label.middle_mm}
        for source in reversed(sources()):
            if not (size := sizer.size_by(sources()[source], seen.chosen, seen.lens, seen.handling)):
                if source == "learned":
                    polyps.append(head | {"scale_source": source, "outcome": outcomes[polyp]})
                continue
            outcome, scored = _OUTCOMES[size.lower_bound], not (size.lower_bound and polyp.label.is_measured)
            answer = {"size_mm": size.mm, "low_mm": size.low_mm, "high_mm": size.high_mm}
            polyps.append(head | {"scale_source": source, "outcome": outcome} | answer)
            if scored:
                by_source[source].append(Estimate(polyp, size))
            if source == "learned":
                outcomes[polyp] = outcome
                usable = [keyframe for keyframe in seen.chosen if keyframe.flaw is None]
                for method, value in predictors(usable, sizer.learned_mm).items() if scored else ():
                    values[method][polyp] = value

    methods = by_source | {method: cross_fitted(method, found) for method, found in values.items()}
    of_the_mix = {name: kept for name, found in methods.items() if (kept := [e for e in found if not e.polyp.is_extra])}
    tables = {
        "outcomes": _outcome_rows(outcomes),
        "sizes": [row for method, found in of_the_mix.items() for row in agreement_rows(method, found)],
        "rulers": _ruler_rows(outcomes, {one.polyp for one in by_source.get("instrument", ())}),
        "polyps": polyps,
    }
    if by_source:
        write_plots(out, by_source)
    if all(polyp.label.is_measured for polyp in outcomes):
        shown = [name for name in methods if not name.startswith("refitted")]
        tables["classes"] = [row for method in shown for row in class_rows(method, methods[method])]
        tables["chances"] = [
            row for name in by_source if name in of_the_mix for row in chance_rows(name, of_the_mix[name])
        ]
    return {name: rows for name, rows in tables.items() if rows}


def _ruler_rows(outcomes: dict[SizedPolyp, str], ruled: set[SizedPolyp]) -> list[Row]:
    """For simulated resections: the share with a two-sided size by the instrument, by whether that touched them."""
    rows: list[Row] = []
    for touched in ("true", "false"):
        if polyps := [polyp for polyp in outcomes if polyp.cells.get("touched", "").casefold() == touched]:
            found = sum(outcomes[polyp] != "missed" for polyp in polyps)
            share = len(ruled.intersection(polyps)) / len(polyps)
            rows.append({"touched": touched == "true", "polyps": len(polyps), "found": found, "by_instrument": share})
    return rows


def _outcome_rows(outcomes: dict[SizedPolyp, str]) -> list[Row]:
    """What became of the polyps with no scale given. A cohort's extras count in their class alone."""
    groups: dict[str, Sequence[str]] = {"all": [found for polyp, found in outcomes.items() if not polyp.is_extra]}
    for name in SIZE_CLASSES:
        groups[name] = [found for polyp, found in outcomes.items() if size_class(polyp.label.middle_mm) == name]
    return [
        {"true_class": name, "polyps": len(found)}
        | {outcome: found.count(outcome) / len(found) for outcome in _OUTCOMES}
        for name, found in groups.items()
        if found
    ]
