"""The small network searches, and the large one alone outlines."""

from collections import Counter

import cv2
import numpy as np
import pytest

import polypmeter
from pictures import tissue, write_video
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.opening import open_recording
from polypmeter.pipeline.one_pass import observe
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.searcher import Searcher, is_red_out
from polypmeter.runtime.model_file import BUNDLED

UNGATED = str(BUNDLED / "accurate.onnx")


@pytest.fixture
def runs(monkeypatch):
    counts, predict = Counter(), Segmenter.predict

    def counted(self, rgb, thorough=False, place=None):
        counts[self.record.name] += not thorough
        return predict(self, rgb, thorough, place)

    monkeypatch.setattr(Segmenter, "predict", counted)
    return counts


def wall(frames, count):
    """It flickers, so that no picture repeats a recent one."""
    colour = frames[0].mean((0, 1))
    return [np.full_like(frames[0], colour * (1 - 0.06 * (index % 7))) for index in range(count)]


def outlines(analysis):
    return [[(seen.index, seen.polygons[0].tolist()) for seen in polyp.frames] for polyp in analysis.polyps]


def test_a_polyp_that_the_searcher_is_blind_to_is_met_and_outlined_from_its_first_moment(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(Searcher, "_peak", lambda self, rgb: 0.0)
    video = write_video(tmp_path / "a.mp4", wall(frames, 3) + frames[6:] + wall(frames, 3), rate=5)
    searched, plain = polypmeter.analyze(video), polypmeter.analyze(video, model=UNGATED)
    assert outlines(searched) == outlines(plain)
    assert searched.polyps[0].first_s == 0.6 and searched.polyps[0].size.mm == plain.polyps[0].size.mm


@pytest.mark.parametrize(("peak", "looks"), [(0.0, 3), (0.7, 8), (1.0, 15)])
def test_the_searchers_alarms_cost_time_and_give_no_row(frames, tmp_path, monkeypatch, runs, peak, looks):
    monkeypatch.setattr(Searcher, "_peak", lambda self, rgb: peak)
    analysis = polypmeter.analyze(write_video(tmp_path / "a.mkv", wall(frames, 29), "ffv1", rate=5), all_inside=True)
    assert (analysis.polyps, analysis.possible, analysis.problem, runs["accurate"]) == ((), (), None, looks)


@pytest.mark.parametrize("options", [{"model": UNGATED}, {"model": "depthpolyp"}, {"every_frame": True}])
def test_no_other_model_is_gated_by_it(frames, tmp_path, options):
    video = write_video(tmp_path / "a.mkv", wall(frames, 7), "ffv1", rate=5)

    def passed_over(**options):
        records = observe(open_recording(video), Options(all_inside=True, **options)).records
        return [record.time_s for record in records if record.is_passed_over]

    assert (passed_over(), passed_over(**options)) == ([0.4, 0.8, 1.2], [])


def test_a_polyp_that_has_long_been_clear_is_outlined_half_as_often_and_carried_between(frames, tmp_path):
    rgb = cv2.resize(frames[10], None, fx=1.4, fy=1.4)
    panned = [rgb[33 + index // 2 :][:224, 24 + 3 * abs(index % 24 - 12) :][:, :280] for index in range(49)]
    (polyp,) = polypmeter.analyze(write_video(tmp_path / "a.mp4", panned, rate=10), view_xyxy=(0, 0, 280, 224)).polyps
    assert [seen.index for seen in polyp.frames] == list(range(49))
    assert [seen.index for seen in polyp.frames if not seen.carried] == [*range(0, 32, 2), *range(32, 49, 4)]


def test_a_red_out_is_told_from_blurred_tissue(frames):
    glow = (np.linspace(1, 0.6, 224)[:, None, None] * np.full((224, 224, 3), (230, 90, 60))).astype(np.uint8)
    glow[:30, :30] = 0
    assert is_red_out(glow)
    assert not any(is_red_out(rgb) for rgb in (tissue(), cv2.GaussianBlur(frames[10], (0, 0), 3)))
