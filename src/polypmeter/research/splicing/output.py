"""Writes a splice: its video, and its truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polypmeter.media.video_writer import VideoWriter
from polypmeter.research.splicing.plan import Rng, Shot, plan_splice
from polypmeter.research.splicing.reels import Reel, Reels
from polypmeter.research.splicing.screen import Screen, largest_window
from polypmeter.research.truth import Box, TruePolyp, Truth, box_of, spans_of, write_truth

_PHOTOGRAPH_WINDOW = 0.1, 0.1, 0.8
_PHOTOGRAPH_SWAY = 6


@dataclass(frozen=True)
class Splicer:
    """`sequences` is how many sequences of polyps go into each splice: three or four, unless given."""

    reels: Reels
    seed: int = 0
    duration_s: float = 60
    fps: float = 5
    height_px: int = 320
    sequences: int | None = None

    def write(self, video: Path, number: int) -> Truth:
        """Each `number` is another splice, whatever others are made."""
        rng = np.random.default_rng([self.seed, number])
        shots = plan_splice(self.reels, self.sequences or int(rng.integers(3, 5)), self.duration_s, rng)
        boxes: dict[str, dict[int, Box]] = {}
        outside: list[int] = []
        with VideoWriter(video, self.fps) as writer:
            for index, (reel, rgb, labels) in enumerate(self.frames(shots, rng)):
                writer.write(rgb, index / self.fps)
                outside += [index] * reel.is_outside
                for label, name in enumerate(reel.polyps, 1):
                    if box := box_of(labels == label):
                        boxes.setdefault(name, {})[index] = box
        truth = Truth(
            footage="spliced",
            fps=self.fps,
            frames=index + 1,
            outside_s=spans_of(outside, self.fps),
            polyps=tuple(TruePolyp(id=name, boxes_xyxy=at) for name, at in boxes.items()),
        )
        write_truth(video, truth)
        return truth

    def frames(self, shots: Sequence[Shot], rng: Rng) -> Iterator[tuple[Reel, np.ndarray, np.ndarray]]:
        """The view sways as under a hand, so that a picture that is held is not a frozen one."""
        screen, index, end_s = Screen(self.height_px), 0, 0.0
        rate, phase = rng.uniform(0.7, 1.4, 2), rng.uniform(0, 2 * np.pi, 2)
        for shot in shots:
            reel = shot.reel
            for position in shot.positions:
                end_s += reel.hold_s
                if not (shown := range(index, round(end_s * self.fps))):
                    continue
                rgb, labels, shows_scene = reel.read(position)
                window = _PHOTOGRAPH_WINDOW if reel.is_outside else largest_window(shows_scene)
                rgb, labels = screen.fitted(rgb, labels, window)
                for time_s in np.array(shown) / self.fps:
                    sway_xy = np.sin(rate * time_s + phase) * (_PHOTOGRAPH_SWAY if reel.is_outside else 1)
                    yield reel, *screen.show(rgb, labels, window, sway_xy)
                index = shown.stop
