"""A polyp's keyframes to one size with its interval."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polypmeter.parameters import DEFAULTS, Parameters
from polypmeter.reasons import Reason
from polypmeter.results import Ruler, Size
from polypmeter.runtime.model_file import BUNDLED_NAMES, open_model
from polypmeter.runtime.records import Correction, SegmenterRecord, SizeRecord
from polypmeter.sizing.aggregation import spread
from polypmeter.sizing.calibration import load_calibration
from polypmeter.sizing.inputs import mpse_inputs
from polypmeter.sizing.lenses.files import LensModel
from polypmeter.sizing.source import ScaleSource, Tools, ViewSizes
from polypmeter.sizing.sources import sources
from polypmeter.sizing.weighing import at_working_distance, bounded, covering, is_overruled, rounded, unsure_margin
from polypmeter.tracking.contact import NO_CONTACTS, InstrumentContacts
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.selection import NO_BOUNDS, Bounds

DEFAULT_SIZE_MODEL = "mpse"
_NINE_IN_TEN = 1.645  # Standard deviations.


class Sized(NamedTuple):
    """Without a size, `reason` says why. Of two `reasons` about one frame, the later holds."""

    size: Size | None
    reason: str | None
    reasons: tuple[Reason, ...]


class Sizer:
    """`answers` remembers the size model's."""

    def __init__(
        self,
        size_model: str | Path | None = None,
        calibration: str | Path | None = None,
        device: str = "auto",
        parameters: Parameters = DEFAULTS,
    ) -> None:
        self.model = open_model(size_model or DEFAULT_SIZE_MODEL, SizeRecord, device)
        self.record = self.model.record
        self._calibration = load_calibration(Path(calibration)) if calibration else None
        self._parameters, self.answers = parameters, dict[str, float]()

    def size(
        self,
        keyframes: Sequence[Keyframe],
        lens: LensModel,
        instrument: InstrumentContacts = NO_CONTACTS,
        bounds: Bounds = NO_BOUNDS,
    ) -> Sized:
        """By the most trusted source at hand."""
        of_sources: list[Reason] = []
        for source in sources().values():
            tools = self.tools(lens, instrument, bounds)
            if size := self.size_by(source, keyframes, tools):
                others = [Reason("without_scale", time_s=one.detection.time_s) for one in keyframes]
                return Sized(size, None, (Reason("scale", source=source.name), *of_sources, *others, *tools.reasons))
            own = [one for one in tools.reasons if one.time_s is None]
            of_sources += own or [Reason("not_given", source=source.name)] * (not source.is_learned)
        return Sized(None, f"{keyframes[0].flaw} in every view", (*of_sources, *tools.reasons))

    def size_by(self, source: ScaleSource, keyframes: Sequence[Keyframe], tools: Tools) -> Size | None:
        """None if the source can size none of them."""
        sizes = source.measure_all(keyframes, tools)
        bounding = {} if source.measure_together else source.measure_each(tools.bounds.keyframes, tools)
        if not sizes:
            sizes, bounding = bounding, {}
        if not sizes:
            return None
        tools.reasons.extend(Reason("bounding", size.mm, time_s=one.detection.time_s) for one, size in bounding.items())
        tools.reasons.extend(Reason("used", size.mm, time_s=one.detection.time_s) for one, size in sizes.items())
        size = self._with_bounds(source, sizes, bounding, tools) if bounding else self._of_views(source, sizes, tools)
        if _has_found_ruler(size.ruler, sizes):
            return self._against_learned(size, keyframes, tools)
        return rounded(size)

    def _against_learned(self, ruled: Size, keyframes: Sequence[Keyframe], tools: Tools) -> Size | None:
        """Nobody vouches for a ruler that the analysis found, nor that the outline beside it is the whole polyp's."""
        learned = self.size_by(sources()["learned"], keyframes, replace(tools, reasons=[]))
        if learned is None or (learned.high_mm and learned.low_mm <= ruled.mm <= learned.high_mm):
            return rounded(ruled)
        if learned.lower_bound and learned.mm > (ruled.high_mm or math.inf):
            tools.reasons.append(Reason("cut_at_contact", source=ruled.scale_source))
            return None
        if not (learned.lower_bound and ruled.lower_bound):
            tools.reasons.append(Reason("ruler_contradicted", ruled.mm, learned.mm))
        return rounded(covering(ruled, learned))

    def _with_bounds(self, source: ScaleSource, sizes: ViewSizes, bounding: ViewSizes, tools: Tools) -> Size:
        """Their median counts by the time that they stand for. Their largest may be a glimpse, and must be reached."""
        parameters, share, silent = self._parameters, tools.bounds.share, replace(tools, reasons=[])
        size, high_factor = self._of_views(source, sizes, tools), self._corrections(source)[0].high_factor
        # Any polyp fills the view from near enough, so that counts only as far as it did so most of the time.
        bound = self._of_views(source, bounding, replace(silent, aggregation="median"), max(2 * share - 1, 0))
        largest = self._of_views(source, dict([max(bounding.items(), key=lambda item: item[1].mm)]), silent, 0)
        if is_overruled(size, bound, share, parameters):
            tools.reasons.append(Reason("pieces", bound.mm, size.high_mm))
            size = covering(self._of_views(source, bounding, tools), size)
        elif round(most_mm := max(bound.mm, largest.mm), 1) > round(size.mm, 1):
            tools.reasons.append(Reason("bounded", most_mm, size.mm))
        return bounded(bounded(size, bound, high_factor, share, parameters), largest, high_factor, 0, parameters)

    def _of_views(self, source: ScaleSource, sizes: ViewSizes, tools: Tools, width_weight: float = 1.0) -> Size:
        """Not yet rounded."""
        measured, parameters = source.joined(sizes, tools), self._parameters
        for_tracks, for_stills = self._corrections(source)
        # A ruler that the analysis found comes from several frames, however few outlines it is laid on.
        correction = for_stills if len(sizes) == 1 and not _has_found_ruler(measured.ruler, sizes) else for_tracks
        size_mm = least_mm = correction.apply(measured.mm)
        reach_mm = 0.0
        if source.is_learned and correction.is_simulated:
            width = float(np.median([one.width for one in sizes]))
            size_mm = at_working_distance(size_mm, width, parameters, width_weight)
            reach_mm = parameters.usual_view_mm * width
            if round(size_mm, 1) > round(least_mm, 1):
                tools.reasons.append(Reason("fills_view", least_mm, size_mm))

        margins, uncertainty, calibrated_on = _log_margins(correction), measured.uncertainty, correction.calibrated_on
        if self._calibration and (own := self._calibration.corrections.get(source.name)):
            # The hospital's errors include its lens's, and its distances'. They are of whole tracks, and one keyframe
            # errs more.
            widening = max(1, _log_margins(correction).sum() / max(_log_margins(for_tracks).sum(), 1e-6))
            size_mm = least_mm = own.apply(size_mm)
            margins, uncertainty, reach_mm, calibrated_on = widening * _log_margins(own), 0.0, 0.0, own.calibrated_on
            if source.is_learned and self._calibration.size_model_id != self.record.weights_id:
                calibrated_on += ", but for another size model: calibrate again"

        disagreement = _disagreement([size.mm for size in sizes.values()], correction)
        margins[1] += math.log(correction.factors(size_mm)[1] / correction.high_factor)
        down, up = np.hypot(margins, math.hypot(uncertainty, measured.shape_uncertainty, disagreement)).tolist()
        confidence = float(np.median([one.detection.confidence for one in sizes]))
        unsure = unsure_margin(confidence, parameters)
        if round(confidence, 2) < parameters.sure_confidence:
            tools.reasons.append(Reason("unsure_outline", confidence, parameters.sure_confidence))
        high_mm = max(size_mm * math.exp(math.hypot(up, unsure)), reach_mm)
        is_cut = all(keyframe.grade.is_cut for keyframe in sizes)
        low_mm = least_mm / math.exp(down)
        return Size(size_mm, low_mm, None if is_cut else high_mm, source.name, calibrated_on, measured.ruler)

    def for_segmenter(self, size: Size | None, name: str, weights_id: str) -> Size | None:
        """With a note, if its interval was fitted on the outlines of a segmenter other than that one."""
        if size is None or (self._calibration and size.scale_source in self._calibration.corrections):
            return size
        if size.scale_source not in self.record.tracks and sources()[size.scale_source].correction:
            return size  # The source's own interval was fitted with no size model.
        fitted_on = self.record.recipe.get("segmenter")
        if self.record.segmenter_id:
            is_another = self.record.segmenter_id != weights_id
        else:  # An older size model names its segmenter alone, and a file's name says nothing.
            is_another = fitted_on in BUNDLED_NAMES[SegmenterRecord] and fitted_on != name
        return replace(size, calibrated_on=f"{size.calibrated_on}, but with another segmenter") if is_another else size

    def tools(self, lens: LensModel, instrument: InstrumentContacts = NO_CONTACTS, bounds: Bounds = NO_BOUNDS) -> Tools:
        return Tools(lens, self.learned_mm, self.record.aggregation, instrument, self._parameters, bounds)

    def learned_mm(self, keyframe: Keyframe) -> float:
        """MPSE's own answer for one keyframe, before any correction."""
        if (key := f"{self.model.sha256[:12]}-{keyframe.picture_key}") not in self.answers:
            given = mpse_inputs(keyframe.picture(), self.record.input_px, self.record.crop_context)
            inputs = {name: value[None] for name, value in given._asdict().items()}
            self.answers[key] = math.exp(self.model.session.run(["log_mm"], inputs)[0].item())
        return self.answers[key]

    def _corrections(self, source: ScaleSource) -> tuple[Correction, Correction]:
        """For tracks and for single keyframes. A size model that was calibrated without depth maps knows the errors
        of its own answers alone, so the bundled one's, or the source's own, stand in."""
        record = self.record
        if source.name not in record.tracks:
            record = open_model(DEFAULT_SIZE_MODEL, SizeRecord).record
        if source.name not in record.tracks and source.correction:
            return source.correction, source.correction
        return record.tracks[source.name], record.stills[source.name]


def _has_found_ruler(ruler: Ruler | None, sizes: ViewSizes) -> bool:
    return ruler is not None and not any(one.cues.contact == "given" for one in sizes)


def _disagreement(sizes_mm: Sequence[float], correction: Correction) -> float:
    """What the interval must allow for, where keyframes differ more than those that it was fitted on."""
    if correction.usual_spread is None:
        return 0.0
    return _NINE_IN_TEN * correction.slope * math.sqrt(max(spread(sizes_mm) ** 2 - correction.usual_spread**2, 0))


def _log_margins(correction: Correction) -> np.ndarray:
    """How far the interval runs down and up, in log size."""
    return np.abs(np.log([correction.low_factor, correction.high_factor]))
