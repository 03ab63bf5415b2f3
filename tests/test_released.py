"""Both promises: programs written against the release still work, and what it stored opens whole."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import polypmeter
from outputs import rows
from polypmeter.batch.manifest import BatchManifest
from polypmeter.deciding.decide import findings_of
from polypmeter.deciding.readings import readings_of
from polypmeter.store.result import read_result
from polypmeter.store.review_log import read_log
from polypmeter.web.review.session import ReviewSession
from released.files import unpacked
from released.surface import surface
from reviewing import act

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def archive(tmp_path):
    return unpacked(tmp_path)


def holds(table, released):
    """The same rows, and the same columns first."""
    return [list(row.items())[: len(old)] == list(old.items()) for row, old in zip(table, released, strict=True)]


def own_columns(table):
    """Less the metadata's, which come last."""
    return [{name: cell for name, cell in row.items() if name not in ("patient", "procedure", "ward")} for row in table]


def test_every_released_name_argument_field_and_flag_is_still_there():
    released, present = json.loads((RELEASED / "surface.json").read_text()), surface()
    assert {name: present.get(name) for name in released} == released


def test_a_program_written_against_the_release_runs(archive, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["program.py", str(archive)])
    runpy.run_path(RELEASED / "program.py")
    assert "It ran to its end" in capsys.readouterr().out


def test_a_result_opens_with_its_pictures(archive):
    stored, analysis = (
        json.loads((archive / "out/twice/result.json").read_text()),
        polypmeter.load(archive / "out/twice"),
    )
    with np.load(archive / "out/twice/frames.npz") as arrays:
        for polyp, fields in zip(analysis.polyps, stored["polyps"], strict=True):
            assert (polyp.size.mm, polyp.visits) == (fields["size"]["mm"], ((fields["first_s"], fields["last_s"]),))
            assert [seen.polygons[0].tolist() for seen in polyp.frames] == [f["polygons"][0] for f in fields["frames"]]
            for name in ("rgb", "mask", "inverse_depth", "caliper_xy"):
                assert np.array_equal(getattr(polyp.best, name), arrays[f"{polyp.id}_{name}"])


def upgraded(table):
    """The changelog's one step for the tables."""
    classes = {"6-9": "6 to 9", "10-19": "10 to 19"}
    return [{name: classes.get(cell, cell) for name, cell in row.items()} for row in table]


def test_a_review_opens_with_every_row_and_column_and_goes_on(archive):
    out = archive / "out"
    polyps, procedures = upgraded(rows(out / "polyps.csv")), rows(out / "procedures.csv")
    log = (out / "twice/review.jsonl").read_bytes()
    (out / "twice/.rows.json").unlink()
    act(out, "verdict", 1, recording="twice", verdict="rejected")
    table = act(out, "undo", recording="twice")
    assert holds(own_columns(table), own_columns(polyps)) == [True] * 4
    assert holds(own_columns(rows(out / "procedures.csv")), own_columns(procedures)) == [True]
    assert {(row["patient"], row["procedure"], row["ward"]) for row in table} == {("P1", "E1", "north")}

    merged = act(out, "merge", 2, 3, recording="twice")[1]  # It has no observations, so the video gives the keyframes.
    assert float(merged["reviewed_size_mm"]) == pytest.approx(float(polyps[1]["size_mm"]), rel=0.2)
    assert (out / "twice/review.jsonl").read_bytes().startswith(log)


def test_the_second_releases_review_opens_whole_on_tracklets_and_goes_on(tmp_path):
    out = unpacked(tmp_path, "reviewed") / "out"
    tables, log = {path: upgraded(rows(path)) for path in out.glob("*.csv")}, (out / "ward/review.jsonl").read_bytes()
    BatchManifest(out).publish()
    for path, released in tables.items():
        assert [{name: row[name] for name in released[0]} for row in rows(path)] == released
    assert [row["counted_in"] for row in tables[out / "polyps.csv"]].count("ward") == 1

    case = ReviewSession(BatchManifest(out)).case("ward")
    assert [len(one.decision.parts) for one in case.findings] == [1, 1, 1, 2, 0]
    assert {key for one in case.findings for key in one.decision.tracklet_ids} == case.stored.tracklets.keys()
    assert not any(one.newer for one in case.findings)
    assert readings_of(out, "ward").polyps[0].sizes_mm == {"Ada": 6}

    act(out, "undo", recording="ward", event=4)
    for video in tmp_path.glob("*.mp4"):  # So that the observations alone give the size.
        video.unlink()
    merged = act(out, "merge", 1, 4, recording="ward")[0]
    # By today's size model, and within the interval that the release's gave.
    assert float(merged["low_mm"]) < float(merged["reviewed_size_mm"]) < float(merged["high_mm"])
    assert merged["measured_mm"] == "9.5"
    assert (out / "ward/review.jsonl").read_bytes().startswith(log)

    (out / "ward/observations.zip").unlink()  # The log outlives them.
    assert len(findings_of(read_result(out / "ward"), read_log(out / "ward"))[0].frames) == 30


def test_an_output_folder_is_analysed_again_and_keeps_its_review(cli, archive):
    video = (archive / "twice.mp4").rename(archive / "renamed.mp4")
    result = cli("analyze", video, "-o", archive / "out", "--lens", archive / "lens.json")
    assert (result.status, list(archive.rglob("*.kept*"))) == (0, [])
    table = rows(archive / "out/polyps.csv")
    assert [table[0][name] for name in ("measured_mm", "reviewed_size_mm", "patient")] == ["9.5", "11.4", "P1"]
    assert [row["review"] for row in table] == ["accepted", "accepted", "rejected", "accepted"]
    assert {row["recording"] for row in table} == {"renamed"}


def test_a_table_that_was_filled_in_under_the_release_is_kept(archive):
    table = archive / "out/polyps.csv"
    table.write_text(filled := table.read_text().replace(",,,,,,R1", ",7,,,,,R1"))
    BatchManifest(archive / "out").publish()
    assert [(path.name, path.read_text()) for path in archive.rglob("*.kept*")] == [("polyps.kept.csv", filled)]


def test_a_key_keeps_its_pseudonyms(cli, archive):
    (before,) = rows(archive / "pseudonymized/procedures.csv")
    options = "--pseudonymize", "--key", archive / "key.json", "--metadata", archive / "metadata.csv"
    assert (
        cli("analyze", archive / "twice.mp4", "-o", archive / "pseudonymized", *options, "--model", "depthpolyp").status
        == 0
    )
    (after,) = rows(archive / "pseudonymized/procedures.csv")
    for name in ("recording", "patient", "procedure"):
        assert after[name] == before[name]
    assert list(json.loads((archive / "key.json").read_text())["recordings"]) == [before["recording"]]


def test_a_calibration_a_lens_and_a_model_file_apply(archive):
    image, mask = archive / "still.jpg", np.pad(np.ones((40, 40), bool), ((60, 60), (80, 80)))
    model = archive / "training/finished/model.onnx"
    (own,) = polypmeter.measure(image, mask=mask, calibration=archive / "calibration.json", model=model)
    assert own.size.calibrated_on.startswith("ward (20 measured polyps)")
    stated, exact = archive / "lens.json", archive / "exact.json"
    exact.write_text(json.dumps(json.loads(stated.read_text()) | {"doubt": 0}))
    sizes = [
        polypmeter.measure(image, mask=mask, distance_mm=20, lens=lens, model=model)[0].size for lens in (stated, exact)
    ]
    assert sizes[0].mm == sizes[1].mm
    assert sizes[0].high_mm - sizes[0].low_mm > sizes[1].high_mm - sizes[1].low_mm


def test_a_checkpoint_resumes_and_weights_start_a_run(cli, archive, monkeypatch):
    monkeypatch.chdir(archive / "training")
    shutil.copy("finished/weights.safetensors", "start.safetensors")
    before = torch.load("unfinished/checkpoint.pt")
    assert cli("train", "recipe.toml", "--data", ".", "-o", "unfinished", "--stop-at-step", 3).status == 0
    after = torch.load("unfinished/checkpoint.pt")
    assert (before["step"], after["step"]) == (2, 3)
    assert {int(state["step"]) for state in after["state"]["optimiser"]["state"].values()} == {3}
