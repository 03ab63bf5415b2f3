"""Results whose polyps a test sets by hand, so that what it expects of a review does not hang on a model."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from pictures import disc, tissue, write_video
from polypmeter.batch import fingerprints
from polypmeter.batch.inputs import Input
from polypmeter.batch.manifest import BatchManifest
from polypmeter.batch.requests import Request
from polypmeter.deciding.evidence import Summary
from polypmeter.deciding.grouping import Group
from polypmeter.deciding.polyps import Decider
from polypmeter.detection.field_of_view import FieldOfView
from polypmeter.detection.segmenter import Segmenter
from polypmeter.media.masks import to_polygons
from polypmeter.parameters import DEFAULTS
from polypmeter.pipeline.observations import Observations, ObservedWith
from polypmeter.pipeline.one_pass import as_recorded
from polypmeter.pipeline.options import Options
from polypmeter.pipeline.outlining import Given, OutlinedFrame
from polypmeter.reasons import Reason
from polypmeter.results import Detection, VideoInfo
from polypmeter.store.files import digest
from polypmeter.store.observations_file import write_observations
from polypmeter.store.result import StoredResult
from polypmeter.tracking.tracklets import TrackedOutline, Tracklet

SHAPE = HEIGHT, WIDTH = 160, 200
FPS = 10
ROOM = (20, 60, 240)
# A polyp is a list of tracklets: the frames of each, and a disc's x, y and radius.
FIRST = [(range(10, 30), (55, 80, 26)), (range(60, 70), (55, 80, 26))]
SECOND = [(range(20, 40), (145, 80, 20))]
THIRD = [(range(80, 90), (100, 80, 22))]
POLYPS = FIRST, SECOND, THIRD


def film(path, polyps=POLYPS, frames=100, outside=range(10), rate=FPS):
    grain = np.random.default_rng(0).uniform(0.8, 1, (*SHAPE, 1))
    pictures = [(tissue(*SHAPE) * grain).astype(np.uint8) for _ in range(frames)]
    for indices, circle in (tracklet for polyp in polyps for tracklet in polyp):
        for index in indices:
            pictures[index][disc(SHAPE, *circle), 1] += 50
    for index in outside:
        pictures[index][:] = ROOM
    return write_video(path, pictures, rate=rate, preset="ultrafast", g="10")


def stage(
    out, video, polyps=POLYPS, outside_s=(), resembles=None, possible=(), procedure=None, appearances=(), **options
):
    """As if `analyze` had found them. `resembles` is by a polyp's id. `possible` are polyps that do not count. The
    first polyps of all the recordings of a `procedure` look alike; or else `appearances` gives the first ones'."""
    options = Options(**{"model": "depthpolyp", "every_frame": True} | options)
    batch, segmenter = BatchManifest(out), Segmenter(options.model)
    (job,) = batch.enter(
        [Request(Input(video, video.stem), options, {"procedure": procedure} if procedure else {})], options
    )
    recording = job.open()
    frames = list(recording)
    view = FieldOfView.from_box((0, 0, *frames[0].rgb.shape[1::-1]))
    tracklets, groups = {}, []
    for polyp, appearance in zip_longest((*polyps, *possible), appearances, fillvalue=()):
        numbers = range(len(tracklets), len(tracklets) + len(polyp))
        for number, (indices, circle) in zip(numbers, polyp, strict=True):
            polygons = tuple(to_polygons(disc(SHAPE, *circle)))
            seen = [Detection(index, frames[index].time_s, polygons, 0.99, number) for index in indices]
            kept = {one.index: one for one in (seen[1], seen[-2])}
            keyframes = [
                OutlinedFrame(segmenter, frames[one.index], view, Given()).keyframe(one) for one in kept.values()
            ]
            outlines = tuple(TrackedOutline(one, False, 1 / FPS) for one in seen)
            tracklets[number] = Tracklet(number, 0.99, outlines, tuple(keyframes), appearance)
        groups.append(Group.of([Summary.of(tracklets[number]) for number in numbers], 0.7, DEFAULTS))
    observed_with = ObservedWith(options.model, "staged", "cpu", options.every_frame, 0.5)
    observations = Observations(VideoInfo(0, 0, 0, 0), observed_with, view.polygon, tracklets, outside_s=outside_s)
    observations = as_recorded(observations, recording, len(frames))
    job_id = digest(repr(polyps))
    decider = Decider(options)
    analysis = decider.analysis(replace(observations, tracklets={}))
    count = len(polyps)
    groups[:count] = sorted(groups[:count], key=lambda group: group.members[0].first_s)
    listed = tuple(
        replace(decider.polyp(group, observations), id=id, resembles=(resembles or {}).get(id, ()))
        for id, group in enumerate(groups, 1)
    )
    if procedure:
        listed = tuple(replace(one, appearance=(float(one.id == 1), float(one.id != 1))) for one in listed)
    doubted = tuple(replace(one, confidence=0.6, not_counted=Reason("too_faint", 0.6, 0.7)) for one in listed[count:])
    made = {"input_id": fingerprints.input_id(video, None), "job_id": job_id}
    (out / job.entry.name).mkdir(exist_ok=True)
    write_observations(out / job.entry.name, observations, "staged")
    job.publisher.store(
        StoredResult(replace(analysis, polyps=listed[:count], possible=doubted), **made), recording.timeline
    )
    batch.record(job.entry.model_copy(update=made | {"status": "complete"}))
    batch.publish()
    return out


def two_recordings(folder):
    """`ward` begins outside the body, and has three polyps. The first returns, and the second resembles the third.
    `other` has one polyp."""
    one = [[(range(2, 12), (100, 80, 30))]]
    stage(folder / "out", film(folder / "ward.mp4"), outside_s=((0, 0.999),), resembles={2: (3,), 3: (2,)})
    return stage(folder / "out", film(folder / "other.mp4", one, frames=15, outside=()), one)
