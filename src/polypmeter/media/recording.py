"""What every kind of recording shares: its frames in order, and the grid that the file stores them on."""

from array import array
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from polypmeter.media.masks import resize
from polypmeter.results import Frame

UNKNOWN_FPS = 25.0
NO_ENTRY = -(2**63)
NO_RATE = "it does not say how fast its frames follow each other; give --fps"


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded frame whose colours are not converted yet: most are passed over."""

    index: int
    time_s: float
    convert: Callable[[], np.ndarray]

    def frame(self) -> Frame:
        return Frame(self.index, self.time_s, self.convert())


@dataclass(frozen=True)
class Timeline:
    """For each frame, its time and, where decoding can start with it, the timestamp to seek to."""

    times_s: array = field(default_factory=lambda: array("d"))
    entries: array = field(default_factory=lambda: array("q"))

    def add(self, time_s: float, entry: int = NO_ENTRY) -> None:
        self.times_s.append(time_s)
        self.entries.append(entry)

    def forget_entries(self) -> None:
        self.entries[:] = array("q", [NO_ENTRY]) * len(self.entries)


class Recording:
    """Iterating yields upright frames with square pixels, one at a time; time starts at 0 with the first.

    Afterwards `problem` says whether some of it could not be read, `width` and `height` give the stored grid, and
    `timeline` lets `pictures_from` find any frame again. With `needed_fps` set, `pictures` may leave frames out, but
    gives one from each slot of time that has any; the timeline still has all.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        self.expected_frames: int | None = None
        self.fps = UNKNOWN_FPS
        self.width = self.height = 0
        self.pixel_aspect, self.quarter_turns, self.interlaced = 1.0, 0, False
        self.mirrored = False  # From left to right, before it is turned.
        self.is_still = False
        self.needed_fps: float | None = None
        self.may_use_hardware = False
        self.encoding = ""
        self.timeline = Timeline()

    def pictures(self) -> Generator[Picture]:
        raise NotImplementedError

    def pictures_from(self, index: int, timeline: Timeline) -> Generator[Picture]:
        """From that frame, or from the nearest before it that decoding can start with."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Frame]:
        return (picture.frame() for picture in self.pictures())

    def to_stored(self, points_xy: np.ndarray) -> np.ndarray:
        """Pixels (N, 2) of a yielded frame, on the grid that the file stores."""
        linear, offset = self.stored_to_upright()
        return (
            np.rint((points_xy - offset) @ np.linalg.inv(linear).T)
            .clip(0, (self.width - 1, self.height - 1))
            .astype(np.int32)
        )

    def to_upright(self, points_xy: np.ndarray) -> np.ndarray:
        linear, offset = self.stored_to_upright()
        return np.rint(points_xy @ linear.T + offset).astype(np.int32)

    def map_to_upright(self, values: np.ndarray) -> np.ndarray:
        """A map (H, W) of the stored picture, at any size, on the yielded frames' grid. No two values are blended."""
        size = self._square_width, self.height
        stretched = cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
        return self._turned(stretched).astype(values.dtype, order="C")

    def picture_to_stored(self, rgb: np.ndarray) -> np.ndarray:
        """A picture of a yielded frame's size, on the grid that the file stores."""
        rgb = np.rot90(rgb, -self.quarter_turns)
        return resize(np.ascontiguousarray(rgb[:, ::-1] if self.mirrored else rgb), self.width, self.height)

    def stored_to_upright(self) -> tuple[np.ndarray, np.ndarray]:
        """A matrix (2, 2) and an offset (2,)."""
        width, height = self._square_width, self.height
        stretch = width / self.width
        linear, offset = np.diag([stretch, 1.0]), np.array([(stretch - 1) / 2, 0])
        if self.mirrored:
            linear, offset = linear * (-1, 1), np.array([width - 1 - offset[0], 0])
        quarter = np.array([[0, 1], [-1, 0]])
        for _ in range(self.quarter_turns):
            linear, offset = quarter @ linear, quarter @ offset + (0, width - 1)
            width, height = height, width
        return linear, offset

    @property
    def _square_width(self) -> int:
        return round(self.width * self.pixel_aspect)

    def _upright(self, rgb: np.ndarray) -> np.ndarray:
        if rgb.shape[:2] != (self.height, self._square_width):
            rgb = resize(rgb, self._square_width, self.height)
        return np.ascontiguousarray(self._turned(rgb))

    def _turned(self, pixels: np.ndarray) -> np.ndarray:
        return np.rot90(pixels[:, ::-1] if self.mirrored else pixels, self.quarter_turns)
