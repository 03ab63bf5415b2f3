import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from polypmeter.cli.main import main
from polypmeter.simulation.output import Simulation

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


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
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["polypmeter", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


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
