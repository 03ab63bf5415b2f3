"""One recording's tracklets to the model's polyps, with their sizes."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from polypmeter.deciding.coverage import too_few_frames
from polypmeter.deciding.evidence import Summary, listed_as_possible
from polypmeter.deciding.grouping import Group, grouped, resembling
from polypmeter.deciding.views import Views, views_of
from polypmeter.parameters import DEFAULTS, Parameters
from polypmeter.pipeline.observations import Observations, ObservedWith
from polypmeter.pipeline.options import Options
from polypmeter.reasons import Reason, TrackletOutcome
from polypmeter.results import Analysis, Polyp, Settings, Size, Snapshot, SnapshotPictures
from polypmeter.sizing.geometry import caliper
from polypmeter.sizing.lenses.files import load_lens
from polypmeter.sizing.sizer import Sized, Sizer
from polypmeter.sizing.source import placed_lens
from polypmeter.store.tracklet_ids import one_a_frame
from polypmeter.tracking.contact import NO_CONTACTS
from polypmeter.tracking.keyframes import Keyframe
from polypmeter.tracking.pictures import canonical_mask
from polypmeter.tracking.scale_cues import NO_CUES


@dataclass
class Memo:
    """What is worked out already, by the tracklets' numbers, for one who decides a growing recording again."""

    summaries: dict[int, Summary] = field(default_factory=dict)
    sizes: dict[int, Size | None] = field(default_factory=dict)
    polyps: dict[tuple[int, ...], Polyp] = field(default_factory=dict)

    def without(self, growing: Container[int]) -> "Memo":
        return Memo(
            {number: one for number, one in self.summaries.items() if number not in growing},
            {number: one for number, one in self.sizes.items() if number not in growing},
            {numbers: one for numbers, one in self.polyps.items() if not any(n in growing for n in numbers)},
        )


class Decider:
    """It opens the size model, calibration and lens at once, so that a wrong one is told early."""

    def __init__(self, options: Options, parameters: Parameters = DEFAULTS) -> None:
        self._options, self.parameters = options, parameters
        self._sizer = Sizer(options.size_model, options.calibration, options.device, parameters)
        self._lens = load_lens(options.lens)

    def analysis(self, observations: Observations, memo: Memo | None = None, with_possible: bool = True) -> Analysis:
        """Polyps are numbered from 1, in order of appearance, and the possible ones after them."""
        tracklets, memo = observations.tracklets, memo or Memo()
        self._sizer.answers = observations.learned_mm
        memo.summaries = {number: memo.summaries.get(number) or Summary.of(tracklets[number]) for number in tracklets}

        def size_of(number: int) -> Size | None:
            """It serves to compare tracklets, so no instrument gives it."""
            if number not in memo.sizes:
                views = views_of([tracklets[number]], self.parameters)
                sized = self._sizer.size(views.keyframes, self._lens, bounds=views.bounds) if views.keyframes else None
                memo.sizes[number] = sized and sized.size
            return memo.sizes[number]

        summaries = list(memo.summaries.values())
        groups, reasons = grouped(summaries, self._options.min_confidence, size_of, self.parameters)
        counted = [group for group in groups if group.counts]
        doubtful = sorted((group for group in groups if not group.counts), key=lambda group: -group.confidence)
        confidences, duration_s = [group.confidence for group in doubtful], observations.source.duration_s
        are_telling = [
            any(one.has_telling_picture(self._options.min_confidence, self.parameters) for one in group.members)
            for group in doubtful
        ]
        places = listed_as_possible(confidences, are_telling, duration_s, self.parameters)
        shown = counted + [doubtful[place] for place in places] * with_possible
        memo.polyps = {one.numbers: memo.polyps.get(one.numbers) or self.polyp(one, observations) for one in shown}
        listed = [replace(polyp, id=id) for id, polyp in enumerate(memo.polyps.values(), 1)]
        listed = [replace(one, resembles=resembling(one, listed[: len(counted)], self.parameters)) for one in listed]
        ids = {group: id for id, group in enumerate(shown, 1)}
        numbers = {number for group in counted for number in group.numbers}
        problems = too_few_frames(observations, self._options, self.parameters, numbers), observations.problem
        return Analysis(
            observations.source,
            tuple(listed[: len(counted)]),
            self.settings(observations.observed_with),
            observations.view_polygon,
            "; ".join(filter(None, problems)) or None,
            observations.outside_s,
            observations.blanking,
            view_moves=observations.view_moves,
            possible=tuple(listed[len(counted) :]),
            tracklets=_outcomes(groups, ids, reasons),
        )

    def polyp(self, group: Group, observations: Observations) -> Polyp:
        """It has no id yet."""
        tracklets = [observations.tracklets[number] for number in group.numbers]
        views = views_of(tracklets, self.parameters)
        size, reason, size_reasons = self.sized(views, observations.observed_with)
        outlines = (
            replace(observations.as_stored(seen), track=group.numbers[0], tracklets=(one.number,) * len(seen.polygons))
            for one in tracklets
            for seen in (outline.detection for outline in one.outlines)
        )
        return Polyp(
            0,
            group.confidence,
            size,
            reason,
            one_a_frame(outlines),
            self._snapshot(views.keyframes[0], observations.withholds_pictures),
            appearance=tuple(group.appearance.round(4).tolist()),
            size_reasons=size_reasons,
            not_counted=None if group.counts else group.reason,
        )

    def resized(self, analysis: Analysis, observations: Observations) -> Analysis:
        """The same polyps, whichever release decided them, with their sizes under these options."""
        self._sizer.answers = observations.learned_mm

        def resized(polyp: Polyp) -> Polyp:
            numbers = dict.fromkeys(number for seen in polyp.frames for number in seen.tracklets)
            if not (numbers and numbers.keys() <= observations.tracklets.keys()):
                return replace(polyp, size=None)
            views = views_of([observations.tracklets[number] for number in numbers], self.parameters)
            return replace(polyp, size=self.sized(views, observations.observed_with).size)

        polyps, possible = (tuple(map(resized, listed)) for listed in (analysis.polyps, analysis.possible))
        return replace(analysis, polyps=polyps, possible=possible, settings=self.settings(observations.observed_with))

    def sized(self, views: Views, outlined_by: ObservedWith | Settings) -> Sized:
        instrument = replace(views.instrument, width_mm=views.instrument.width_mm or self._options.instrument_mm)
        sized = self._sizer.size(
            views.keyframes, self._lens, instrument if self.parameters.uses_instruments else NO_CONTACTS, views.bounds
        )
        # What the sizer says of a frame is the last word on it.
        by_frame = {one.time_s: one for one in (*views.reasons, *sized.reasons) if one.time_s is not None}
        reasons = [one for one in (*sized.reasons, *views.reasons) if one.time_s is None]
        size = self._sizer.for_segmenter(sized.size, outlined_by.model, outlined_by.model_id)
        return Sized(size, sized.reason, (*reasons, *(by_frame[time_s] for time_s in sorted(by_frame))))

    def settings(self, observed_with: ObservedWith | Settings) -> Settings:
        options = self._options
        return Settings(
            size_model=self._sizer.record.name,
            size_model_id=self._sizer.record.weights_id,
            lens=Path(options.lens).name,
            calibration=Path(options.calibration).name if options.calibration else None,
            **{name: getattr(observed_with, name) for name in ("model", "model_id", "device", "every_frame")},
            **options.model_dump(include={"min_confidence", "start_s", "end_s", "all_inside", "instrument_mm"}),
        )

    def _snapshot(self, keyframe: Keyframe, is_withheld: bool) -> Snapshot:
        head = canonical_mask(keyframe.head())
        ends_xy = caliper(head, placed_lens(keyframe, self._lens)) if head.any() else np.zeros((2, 2), np.int32)
        unpack = partial(_pictures, replace(keyframe, cues=NO_CUES))
        if is_withheld:
            unpack = partial(_black_pictures, canonical_mask(keyframe.mask()))
        return Snapshot(keyframe.index, keyframe.detection.time_s, ends_xy, unpack)


def _outcomes(
    groups: Sequence[Group], ids: Mapping[Group, int], joins: Mapping[int, Sequence[Reason]]
) -> tuple[TrackletOutcome, ...]:
    outcomes = []
    for group in groups:
        polyp, possible = (ids[group], None) if group.counts else (None, ids.get(group))
        for one in group.members:
            reasons = group.reason, *joins[one.number]
            outcomes.append(TrackletOutcome(one.number, one.first_s, one.last_s, polyp, reasons, possible))
    return tuple(sorted(outcomes, key=lambda outcome: outcome.number))


def _black_pictures(mask: np.ndarray) -> SnapshotPictures:
    return SnapshotPictures(np.zeros((*mask.shape, 3), np.uint8), mask, np.zeros(mask.shape, np.float16))


def _pictures(keyframe: Keyframe) -> SnapshotPictures:
    picture = keyframe.picture()
    return SnapshotPictures(picture.rgb, canonical_mask(keyframe.mask()), picture.inverse_depth)
