"""Analyses recordings one after another, and writes what `analyze` promises for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from polypmeter.batch.finding import Input
from polypmeter.errors import InputError, UsageError
from polypmeter.media.video import open_recording
from polypmeter.pipeline.analyzer import Analyzer
from polypmeter.pipeline.recordings import depth_maps, run
from polypmeter.reports.frames import write_masks, write_overlay
from polypmeter.reports.html import write_report
from polypmeter.reports.result_json import write_result
from polypmeter.reports.tables import Tables
from polypmeter.results import Analysis


@dataclass(frozen=True)
class Batch:
    """`depth` is a folder of depth maps and their unit in millimetres; for several recordings, it holds a folder for
    each. `true_mm` is for a simulated recording, whose report shows the truth."""

    out: Path
    new_analyzer: Callable[[], Analyzer] = Analyzer
    fps: float | None = None
    masks: bool = False
    overlay: bool = False
    depth: tuple[Path, float] | None = None
    true_mm: Sequence[float] = ()

    def run(self, inputs: Sequence[Input]) -> Iterator[tuple[Input, Analysis | InputError]]:
        """Yields each input with its analysis or its error. One that fails does not stop the others."""
        self.new_analyzer()  # A wrong model or lens is a wrong call, to be told before anything is written.
        self.out.mkdir(parents=True, exist_ok=True)
        tables = Tables(self.out)
        for number, item in enumerate(inputs, 1):
            try:
                analysis = self._analyze(item, f"{item.name} ({number}/{len(inputs)})", alone=len(inputs) == 1)
            except (InputError, UsageError, OSError) as error:
                failure = error if isinstance(error, InputError) else InputError(item.path, str(error))
                elsewhere = "" if failure.path == item.path else f"{failure.path.name}: "
                tables.add_failure(item.name, elsewhere + failure.cause)
                yield item, failure
            else:
                tables.add(item.name, analysis)
                yield item, analysis

    def _analyze(self, item: Input, label: str, alone: bool) -> Analysis:
        recording = open_recording(item.checked(), self.fps)
        maps = None
        if self.depth:
            root, unit_mm = self.depth
            own = root / item.name
            maps = depth_maps(root if alone and not own.is_dir() else own, unit_mm, recording)
        analysis = run(self.new_analyzer(), recording, label, maps)
        folder, release = self.out / item.name, version("polypmeter")
        folder.mkdir(parents=True, exist_ok=True)
        write_result(analysis, folder / "result.json", release)
        write_report(analysis, item.name, folder / "report.html", release, self.true_mm)
        if self.masks:
            write_masks(analysis, folder / "masks")
        if self.overlay:
            write_overlay(analysis, recording, folder / "overlay.mp4")
        return analysis
