"""polypmeter demo"""

from pathlib import Path

from polypmeter.cli.common import Out, say
from polypmeter.errors import InputError


def demo(out: Out = Path("polypmeter-demo")) -> None:
    """Analyse a simulated clip, and compare with its true size. Needs no data and no network."""
    from polypmeter.batch.finding import Input
    from polypmeter.batch.running import Batch
    from polypmeter.reports.wording import DISCLAIMER, polyp_line
    from polypmeter.simulation.output import Simulation

    simulation = Simulation(seed=0, height_px=320, size_mm=8, shape="sessile")
    (truth,) = simulation.write_clip(out / "simulated", duration_s=5, fps=8).polyps
    batch = Batch(out, overlay=True, true_mm=[truth.size_mm])
    ((_, analysis),) = batch.run([Input(out / "simulated" / "clip.mp4", "demo")])
    if isinstance(analysis, InputError):
        raise analysis
    say(f"True size of the simulated polyp: {truth.size_mm:.1f} mm")
    for line in [polyp_line(polyp) for polyp in analysis.polyps] or ["no polyp"]:
        say(f"Found {line}")
    say(f"Report: {out / 'demo' / 'report.html'}")
    say(DISCLAIMER)
