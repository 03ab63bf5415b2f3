import gc
import json
import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from commands import run
from pictures import write_video
from polypmeter.cli.main import main
from polypmeter.media.opening import open_recording
from polypmeter.research.simulation.camera import Camera
from polypmeter.research.simulation.output import Simulation
from polypmeter.research.simulation.paths import clip_path
from polypmeter.research.simulation.scene import Tissue, random_scene
from polypmeter.threads import limit_threads
from staged import two_recordings

gc.set_threshold(20_000)  # Among torch's objects, the usual 700 costs a tenth of the time.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # The workers share the cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    limit_threads(1)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared, which may not be redistributed")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["polypmeter", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@dataclass
class Clip:
    folder: Path
    size_mm: float

    @property
    def video(self):
        return self.folder / "clip.mp4"

    @property
    def lens(self):
        return self.folder / "lens.json"


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Fifteen frames, 280 x 224, of one simulated polyp."""
    folder = tmp_path_factory.mktemp("simulated") / "seq1"
    scene = Simulation(seed=0, height_px=224, size_mm=10, shape="sessile").write_clip(folder, duration_s=3, fps=5)
    focal_px = scene.endoscope.focal * 224
    lens = {"model": "fisheye", "width": 280, "height": 224, "cx": 139.5, "cy": 111.5, "fx": focal_px, "fy": focal_px}
    (folder / "lens.json").write_text(json.dumps(lens | {"k": [scene.endoscope.distortion]}))
    return Clip(folder, scene.polyps[0].size_mm)


@pytest.fixture(scope="session")
def frames(clip):
    return [frame.rgb for frame in open_recording(clip.video)]


def in_other_tissue(seed):
    """The last eight frames of `clip`, as if its polyp were another patient's."""
    rng = np.random.default_rng(0)
    scene = random_scene(rng, 1, 10, "sessile")
    camera = Camera(replace(scene, tissue=Tissue.random(np.random.default_rng(seed), ())), 224)
    return [camera.render(pose, rng).rgb for pose in list(clip_path(scene, rng, np.arange(15) / 5))[7:]]


@pytest.fixture(scope="session")
def thrice(frames, tmp_path_factory):
    """MPEG-2, which no browser plays. Three polyps of one shape show in turn: in frames 0 to 7, 14 to 21, and 28 to
    35. Between them the lens lies on the wall, and the recorder pauses."""
    path = tmp_path_factory.mktemp("thrice") / "thrice.ts"
    wall = np.uint8([200, 100, 80]) * (frames[0][..., :1] > 20)
    pictures = [*frames[7:], *[wall] * 6, *in_other_tissue(3), *[wall] * 6, *in_other_tissue(6)]
    pts = [45 * turn + tick for turn in range(3) for tick in (*range(8), *range(10, 28, 3))]
    return write_video(path, pictures, "mpeg2video", rate=5, pts=pts)


@pytest.fixture(scope="session")
def _analysed(thrice):
    assert run("analyze", thrice, "-o", thrice.with_name("out"), "--coco", "--dicom", "--fhir").returncode == 0
    return thrice.with_name("out")


@pytest.fixture
def out(_analysed, tmp_path):
    """An output folder with the three polyps of `thrice`."""
    return shutil.copytree(_analysed, tmp_path / "out")


@pytest.fixture(scope="session")
def _ward(tmp_path_factory):
    return two_recordings(tmp_path_factory.mktemp("ward"))


@pytest.fixture
def ward(_ward, tmp_path):
    """An output folder whose polyps are set by hand."""
    return shutil.copytree(_ward, tmp_path / "out")
