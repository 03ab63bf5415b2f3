import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from outputs import rows
from pictures import write_video
from polypmeter.errors import InputError, PolypmeterError
from polypmeter.media.masks import read_mask
from polypmeter.media.stills import write_image
from polypmeter.media.tables import read_table
from polypmeter.research.datasets.procedures import find_procedures
from polypmeter.research.evaluation.procedures import run
from polypmeter.research.evaluation.procedures.scores import pooled, procedure_tables, score_procedure
from polypmeter.research.truth import TruePolyp, Truth, box_of, read_truth, truth_path, write_truth
from polypmeter.results import Detection, Polyp

LEFT, RIGHT, ELSEWHERE = (0, 0, 40, 40), (100, 0, 140, 40), (50, 100, 90, 140)
FIRST, AGAIN, OTHER = range(50, 70), range(150, 160), range(70, 85)
TRUTH = Truth(
    fps=5,
    frames=300,
    outside_s=((0, 3.8), (56, 59.8)),
    polyps=(
        TruePolyp(id="a", size_mm=18, boxes_xyxy=dict.fromkeys([*FIRST, *AGAIN], LEFT)),
        TruePolyp(id="b", boxes_xyxy=dict.fromkeys(OTHER, RIGHT)),
    ),
)


def row(*parts):
    """From pairs of frames and a box."""
    polygons = {}
    for indices, (x0, y0, x1, y1) in parts:
        for index in indices:
            polygons.setdefault(index, []).append(np.array([[x0, y0], [x1 - 1, y0], [x1 - 1, y1 - 1]], np.int32))
    frames = tuple(Detection(index, index / 5, tuple(polygons[index]), 1, 0) for index in sorted(polygons))
    return Polyp(1, 1, None, None, frames, None)


def scored(*rows, outside_s=(), truth=TRUTH, possible=()):
    return score_procedure(truth, SimpleNamespace(polyps=rows, possible=possible, outside_s=outside_s))


A, A_AGAIN, B = (FIRST, LEFT), (AGAIN, LEFT), (OTHER, RIGHT)
CASES = {
    "perfect": (
        [row(A, A_AGAIN), row(B)],
        {"found_share": 1, "rows_per_polyp": 1, "mixed_rows": 0, "false_rows": 0, "outside_rows": 0}
        | {"fragments_per_polyp": 1, "false_join_share": 0},
    ),
    "a return is not linked": ([row(A), row(A_AGAIN), row(B)], {"rows_per_polyp": 1.5, "fragments_per_polyp": 1.5}),
    "a join hides a polyp": (
        [row(A, B), row(A_AGAIN)],
        {"polyps_found": 1, "polyps_hidden": 1, "mixed_share": 0.5, "rows_per_polyp": 2, "false_join_share": 0.5},
    ),
    "two stray frames do not mix": ([row(A, (OTHER[:2], RIGHT)), row(B)], {"mixed_rows": 0, "polyps_found": 2}),
    "three do": ([row(A, (OTHER[:3], RIGHT)), row(B)], {"mixed_rows": 1, "polyps_hidden": 0, "false_join_share": 0}),
    "the right time in the wrong place": ([row((FIRST, ELSEWHERE))], {"polyps_found": 0, "false_rows_an_hour": 60}),
    "mostly on nothing": ([row((FIRST[:5], LEFT), (range(90, 120), LEFT))], {"polyps_found": 0, "false_rows": 1}),
    "one lobe": ([row((FIRST, (5, 5, 15, 15)))], {"polyps_found": 1}),
    "the whole view": ([row((FIRST, (0, 0, 200, 200)))], {"polyps_found": 0}),
    "one frame outside": ([row(A, ([19], LEFT)), row(B, ([20], LEFT))], {"outside_rows": 1, "false_rows": 0}),
    "nothing": (
        [],
        {"found_share": 0, "rows_per_polyp": None, "mixed_share": None, "fragments_per_polyp": 1.5},
    ),
}


@pytest.mark.parametrize(("rows", "expected"), CASES.values(), ids=CASES)
def test_scores(rows, expected):
    figures = pooled([scored(*rows)])
    assert {name: figures[name] for name in expected} == expected


def test_a_row_mixes_two_polyps_that_are_in_view_together():
    polyps = TRUTH.polyps[0], TruePolyp(id="b", boxes_xyxy=dict.fromkeys(FIRST, RIGHT))
    assert pooled([scored(row(A, (FIRST, RIGHT)), truth=Truth(fps=5, frames=300, polyps=polyps))])["mixed_rows"] == 1


def test_outside_time_is_scored_where_it_is_known():
    marked = scored(outside_s=((0, 1.8), (53.4, 59.8)))
    unknown = scored(row(A), outside_s=((0, 30),), truth=TRUTH.model_copy(update={"outside_s": None}))
    names = "outside_marked", "colon_marked", "outside_rows"
    assert [pooled([marked, unknown])[name] for name in names] == pytest.approx([30 / 40, 13 / 260, 0])
    assert [pooled([unknown])[name] for name in names] == [None] * 3


def test_tables_name_what_became_of_each_polyp():
    tables = procedure_tables({"x": scored(row(A, B)), "y": scored(row(B))})
    assert [one["outcome"] for one in tables["by_polyp"]] == ["found", "hidden", "missed", "found"]
    assert [(one["true_polyp"], one["mixed_in"]) for one in tables["by_row"]] == [("a", "b"), ("b", "")]
    assert [one["true_polyps"] for one in tables["by_procedure"]] == [2, 2, 4]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "newer"), ({"frames": 100}, "after the last frame"), ({"outside": []}, "outside"), (None, "JSON")],
)
def test_a_truth_file_is_read_back_or_refused(tmp_path, change, cause):
    write_truth(tmp_path / "a.b.mp4", TRUTH)
    path = tmp_path / "a.b.truth.json"
    assert read_truth(path) == TRUTH
    path.write_text(json.dumps(json.loads(path.read_text()) | change) if change else "{")
    with pytest.raises(PolypmeterError, match=cause):
        read_truth(path)


def write_annotation(path, boxes):
    objects = "".join(
        f"<object><name>lesion</name><unique_id>{name}</unique_id><box_id>1</box_id><bndbox><xmin>{x0}</xmin>"
        f"<xmax>{x1}</xmax><ymin>{y0}</ymin><ymax>{y1}</ymax></bndbox></object>"
        for name, (x0, y0, x1, y1) in boxes
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f"<annotation><version_fmt>1.0</version_fmt><filename>{path.stem}.jpg</filename>{objects}</annotation>"
    )


@pytest.fixture
def real_colon(tmp_path):
    root = tmp_path / "REAL-Colon"
    root.mkdir()
    (root / "video_info.csv").write_text(
        "unique_video_name,age,sex,endoscope_brand,fps,num_frames,num_lesions,bbps\n"
        "001-001,60,male,Olympus,29.97,12,2,9\n002-011,51,female,Fuji,5,10,1,7\n004-015,70,male,Fuji,25,900,0,6\n"
    )
    (root / "lesion_info.csv").write_text(
        "unique_object_id,unique_video_name,size [mm],site,histology_extended,histology_class\n"
        "001-001_1,001-001,4,sigma,hyperplastic,HP\n001-001_2,001-001,,caecum,adenoma,AD\n"
        "002-011_1,002-011,8,rectum,adenoma,AD\n"
    )
    for index in range(12):
        write_image(root / f"001-001_frames/001-001_{index}.jpg", np.full((48, 160, 3), 20 * index, np.uint8))
        boxes = [("001-001_1", LEFT)] * (index in (2, 10)) + [("001-001_2", RIGHT)] * (index == 10)
        write_annotation(root / f"001-001_annotations/001-001_{index}.xml", boxes)
    return root


def test_real_colon_as_released(real_colon):
    (procedure,) = find_procedures(real_colon)
    truth = procedure.truth()
    assert (procedure.name, truth.fps, truth.frames, truth.outside_s) == ("001-001", 29.97, 12, None)
    assert [(one.id, one.size_mm, one.boxes_xyxy) for one in truth.polyps] == [
        ("001-001_1", 4, {2: LEFT, 10: LEFT}),
        ("001-001_2", None, {10: RIGHT}),
    ]
    assert [round(frame.rgb.mean() / 20) for frame in procedure.recording()] == list(range(12))
    with pytest.raises(InputError, match="no procedure 004-015"):
        find_procedures(real_colon, ["004-015"])


def test_evaluate_scores_real_colon_and_observes_once(cli, real_colon, clip, tmp_path, monkeypatch):
    (real_colon / "001-001_annotations/001-001_7.xml").unlink()
    (real_colon / "002-011_frames").mkdir()
    last = len(list((clip.folder / "images").iterdir())) - 1
    for index, source in enumerate(range(last - 7, last + 1)):
        shutil.copy(clip.folder / f"images/{source}.jpg", real_colon / f"002-011_frames/002-011_{index}.jpg")
        box = box_of(read_mask(clip.folder / f"masks/{source}.png"))
        write_annotation(real_colon / f"002-011_annotations/002-011_{index}.xml", [("002-011_1", box)])

    result = cli("evaluate", real_colon, "-o", tmp_path / "out")
    assert result.status == 1
    assert "frame 7 has no annotation" in result.err
    assert "1 of 2" in result.out
    (polyp,) = read_table(tmp_path / "out/by_polyp.csv", "true_polyp")
    assert (polyp["true_polyp"], polyp["outcome"], polyp["rows"], polyp["true_mm"]) == (
        "002-011_1",
        "found",
        "1",
        "8.0",
    )

    monkeypatch.setattr(run, "observe", None)
    assert cli("evaluate", real_colon, "--videos", "002-011", "-o", tmp_path / "out").status == 0
    assert cli("evaluate", real_colon, "--fps", 5, "-o", tmp_path / "out").status == 2


def test_a_truth_file_needs_exactly_one_video(tmp_path):
    write_truth(video := tmp_path / "case.mp4", TRUTH)
    (procedure,) = find_procedures(tmp_path)
    with pytest.raises(InputError, match="no video named case"):
        procedure.recording()
    video.touch()
    video.with_suffix(".avi").touch()
    with pytest.raises(InputError, match=r"case\.avi or case\.mp4"):
        procedure.recording()
    assert [one.name for path in (video, truth_path(video)) for one in find_procedures(path)] == ["case"] * 2


@pytest.mark.parametrize(("place", "share"), [(4, 1), (5, 0.5)])
def test_a_polyp_among_the_first_five_possible_ones_is_scored_apart(place, share):
    totals = pooled([scored(row(A), possible=[*[row((FIRST, ELSEWHERE))] * place, row(B)])])
    assert (totals["found_share"], totals["found_or_possible_share"], totals["false_rows"]) == (0.5, share, 0)


def test_a_sweep_replays_stored_observations(cli, frames, clip, tmp_path, monkeypatch):
    """One polyp shows twice, with the lens on the wall for longer than the tracker remembers."""
    wall, masks = np.uint8([200, 100, 80]) * (frames[0][..., :1] > 20), clip.folder / "masks"
    darker = [(0.9 * rgb).astype(np.uint8) for rgb in frames[7:]]  # The very same pictures would count once.
    video = write_video(tmp_path / "twice.mp4", [*frames[7:], *[wall] * 30, *darker], rate=5)
    boxes = {first + step: box_of(read_mask(masks / f"{7 + step}.png")) for first in (0, 38) for step in range(8)}
    write_truth(video, Truth(fps=5, frames=46, polyps=[TruePolyp(id="a", boxes_xyxy=boxes)]))
    command = "evaluate", video, "-o", tmp_path / "out", "--model", "depthpolyp"
    assert cli(*command).status == 0

    monkeypatch.setattr(run, "observe", None)
    result = cli(*command, "--sweep", "later_likeness=0.45,1.1", "--sweep", "min-confidence=0.7,1")
    assert (result.status, "duplicate_rows" in result.out) == (0, True)
    columns = "later_likeness", "min_confidence", "polyps_found", "duplicate_rows", "false_rows"
    assert [[float(row[name]) for name in columns] for row in rows(tmp_path / "out/sweep.csv")] == [
        [0.45, 0.7, 1, 0, 0],
        [0.45, 1, 0, 0, 0],
        [1.1, 0.7, 1, 1, 0],
        [1.1, 1, 0, 0, 0],
    ]


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ("soon=1", "soon_s="),
        ("soon_s", "valid number"),
        ("soon_s=nan", "0 or more"),
        ("most_keyframes=2.5", "integer"),
        ("most_keyframes=0", "above 0"),
        ("min_confidence=2", "from 0.3 to 1"),
        ("soon_s=5", "whole procedures"),
    ],
)
def test_a_wrong_sweep_is_told_at_once(cli, clip, tmp_path, sweep, cause):
    result = cli("evaluate", clip.folder / "images", "-o", tmp_path, "--sweep", sweep)
    assert (result.status, cause in result.err) == (2, True)
