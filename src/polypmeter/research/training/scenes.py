"""Pictures that teach inside from outside. Both get an endoscope's view, light and blur, so that neither can be told by
its border. All randomness comes from the generator passed in."""

import cv2
import numpy as np

from polypmeter.detection.field_of_view import find_view
from polypmeter.media.masks import resize
from polypmeter.research.datasets import degradations
from polypmeter.research.datasets.degradations import Rng
from polypmeter.research.training import augment

SIDE_PX = 224
_BARS = (1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)
_LETTERS = np.array([*"ABCDEHNSaeimnorst0123456789/:  "])
_INDIGO = np.array([0.2, 0.42, 0.8])
# Blood, stool, the exudate of colitis, and a tattoo's ink.
_COATINGS = np.array([(0.8, 0.12, 0.1), (0.85, 0.68, 0.15), (1.05, 0.98, 0.82), (0.25, 0.25, 0.3)])


def inside_scene(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    """A frame of colon, at times as it looks with dye, narrow-band light or colitis, soiled, dark, glaring, or against
    the wall."""
    kind = rng.random()
    if not 0.11 <= kind <= 0.93:
        rgb = _red_out(rgb, rng) if kind < 0.11 else _mottled(rng)
        return _recorded(rgb, rng) if rng.random() < 0.7 else rgb
    rgb = _part(rgb, _closeness(rng) if rng.random() < 0.6 else 1, rng)
    if kind < 0.22:
        rgb = augment.narrow_band(rgb, rng)
    elif kind < 0.33:
        rgb = _coated(rgb, _INDIGO, int(rng.integers(3, 14)), rng.uniform(-0.2, 0.9), rng)
    elif kind < 0.42:
        rgb = cv2.convertScaleAbs(rgb, alpha=rng.choice([rng.uniform(0.15, 0.5), rng.uniform(1.3, 2.2)]))
    elif kind < 0.54:
        rgb = degradations.degrade(rgb, np.zeros((SIDE_PX, SIDE_PX, 1), np.float32), rng)[0]
    elif kind < 0.66:
        for coating in rng.choice(_COATINGS, rng.integers(1, 3)):
            rgb = _coated(rgb, coating, round(np.exp(rng.uniform(1.5, 4.3))), rng.uniform(-0.7, 0.3), rng)
    return _recorded(rgb, rng)


def outside_scene(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    """A photograph, mostly as an endoscope would show it: through a wide lens, by its own warm light."""
    rgb = _part(rgb, _closeness(rng), rng)
    if rng.random() < 0.6:
        x, y = np.meshgrid(*[np.linspace(-1, 1, SIDE_PX, dtype=np.float32)] * 2)
        bend, squared = rng.uniform(0, 0.35), x * x + y * y
        places = [((side * (1 + bend * squared) / (1 + bend) + 1) * SIDE_PX / 2).astype(np.float32) for side in (x, y)]
        rgb = cv2.remap(rgb, *places, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        light = (1 + rng.uniform(0, 1.5) * squared[..., None]) ** -1 * rng.uniform(0.6, 1.3)
        rgb = (rgb * light * np.exp(rng.uniform(-0.1, 0.3) * np.array([0.4, -0.5, -1]))).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.08:
        rgb = degradations.light_spots(rgb, rng)
    return _recorded(rgb, rng)


def in_a_view(rgb: np.ndarray) -> np.ndarray:
    """A photograph as it is, but for an endoscope's border."""
    rgb, offset = resize(rgb, SIDE_PX, SIDE_PX), np.abs(np.linspace(-1, 1, SIDE_PX))
    return rgb * (offset[:, None] + offset <= 1.65)[..., None]


def screen_scene(rng: Rng) -> np.ndarray:
    """What a recorder shows with no endoscope's picture: a title card, colour bars, or a lost signal."""
    rgb, kind = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), rng.random()
    if kind < 0.2:
        bars = np.array(_BARS[: rng.integers(7, 9)]) * rng.choice([191, 255])
        rgb[:] = bars[np.arange(SIDE_PX) * len(bars) // SIDE_PX]
        if rng.random() < 0.5:
            top = int(SIDE_PX * rng.uniform(0.65, 0.8))
            rgb[top:] = rng.integers(0, 256, (6, 1))[np.arange(SIDE_PX) * 6 // SIDE_PX] * rng.uniform(0.3, 1)
    elif kind < 0.3:
        grain = int(rng.integers(20, SIDE_PX))
        rgb[:] = cv2.resize(rng.integers(0, 256, (grain, grain, 3), np.uint8), (SIDE_PX, SIDE_PX))[
            ..., : rng.choice([1, 3])
        ]
    else:
        greys = [rng.integers(0, 20), rng.integers(0, 256), 255]
        colours = [*(np.full(3, grey) for grey in greys), (0, 0, rng.integers(60, 256)), rng.integers(0, 256, 3)]
        ground = np.array(colours[rng.integers(len(colours))])
        is_reddish = ground[0] > ground[2] + 10  # With nothing written on it, that is a red-out.
        rgb[:] = ground * np.linspace(1, rng.choice([1, rng.uniform(0.4, 1)]), SIDE_PX)[:, None, None]
        if is_reddish or rng.random() < 0.75:
            _write(rgb, (0, 0, 0) if ground.mean() > 128 else (255, 255, 255), rng.uniform(0.3, 1), rng)
    if rng.random() < 0.3:
        return _recorded(rgb, rng)
    return find_view(rgb).cut_out(rgb) if rng.random() < 0.5 else rgb  # The red bars pass for a view.


def _closeness(rng: Rng) -> float:
    """The share of a picture's side that is kept. Inside and outside alike: else a texture with no object in it
    would be mucosa, or a lesion that fills the view would be skin."""
    return float(np.exp(rng.uniform(np.log(0.2), 0)))


def _part(rgb: np.ndarray, share: float, rng: Rng) -> np.ndarray:
    height, width = (max(2, round(side * share)) for side in rgb.shape[:2])
    top, left = rng.integers(len(rgb) - height + 1), rng.integers(rgb.shape[1] - width + 1)
    part = resize(rgb[top : top + height, left : left + width], SIDE_PX, SIDE_PX)
    return np.ascontiguousarray(np.rot90(part, int(rng.integers(4))) if rng.random() < 0.6 else part)


def _red_out(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    """The lens lies on the wall, or in blood or stool."""
    height, width = rgb.shape[:2]
    middle = rgb[height // 4 : 3 * height // 4, 2 * width // 5 : 4 * width // 5]
    blurred = cv2.GaussianBlur(_part(middle, rng.uniform(0.2, 1), rng), (0, 0), rng.uniform(4, 16))
    green = rng.uniform(0.1, 0.75)
    colour = rng.uniform(120, 255) * np.array([1, green, green * rng.uniform(0.2, 1)])
    if rng.random() < 0.3:
        colour = rng.uniform(110, 230) * np.array([1, rng.uniform(0.7, 0.95), rng.uniform(0.05, 0.4)])
    share, light = min(1, rng.uniform(0, 1.7)), np.linspace(1, rng.uniform(0.4, 1), SIDE_PX)[:, None]
    return np.rot90(((1 - share) * blurred + share * light * colour).astype(np.uint8), int(rng.integers(4))).copy()


def _mottled(rng: Rng) -> np.ndarray:
    """Blood or mucosa, too near to be in focus."""
    cells, green = int(rng.integers(4, 90)), rng.uniform(0.25, 0.62)
    colour = rng.uniform(150, 255) * np.array([1, green, green * rng.uniform(0.6, 1)])
    coarse = rng.uniform(rng.uniform(0.45, 0.9), 1, (cells, cells, 1)) * colour
    return cv2.resize(coarse, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)


def _coated(rgb: np.ndarray, colour: np.ndarray, cells: int, thickness: float, rng: Rng) -> np.ndarray:
    """In pools, about as many across as there are `cells`."""
    pools = cv2.resize(rng.normal(thickness, 0.6, (cells, cells)), rgb.shape[:2], None, 0, 0, cv2.INTER_CUBIC)
    stained = rgb.max(2, keepdims=True) * colour * rng.uniform(0.75, 1.25, 3)
    return (rgb + (stained - rgb) * pools.clip(0, 0.9)[..., None]).clip(0, 255).astype(np.uint8)


def _recorded(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    """On a recorder's screen, and as the recogniser gets it: whole, or cut to the view that is found."""
    rgb = augment.jitter(rgb, 0.25, rng)
    if rng.random() < 0.35:
        rgb = degradations.motion_blur(rgb, rng) if rng.random() < 0.3 else augment.mild_blur(rgb, rng)
    if rng.random() < 0.3:
        augment.add_screen(rgb, np.zeros((SIDE_PX, SIDE_PX, 7), np.float32), rng)
    border = int(rng.choice([0, 0, 16, int(rng.integers(90))]))
    offset = np.abs(np.linspace(-1, 1, SIDE_PX))
    if (shape := rng.random()) < 0.45:
        rgb[offset[:, None] + offset > rng.uniform(1.4, 1.85)] = border
    elif shape < 0.6:
        rgb[np.hypot(offset[:, None], offset) > rng.uniform(1, 1.25)] = border
    if rng.random() < 0.3:
        left, right, margin = (int(SIDE_PX * rng.uniform(0, most)) for most in (0.8, 0.25, 0.15))
        screen = np.full((SIDE_PX + 2 * margin, SIDE_PX + left + right, 3), border, np.uint8)
        _write(screen, (255, 255, 255), 0.3, rng)
        screen[margin : margin + SIDE_PX, left : left + SIDE_PX] = rgb
        rgb = screen
    return find_view(rgb).cut_out(rgb) if rng.random() < 0.4 else rgb


def _write(rgb: np.ndarray, colour: tuple[int, int, int], size: float, rng: Rng) -> None:
    left, top = int(rng.integers(SIDE_PX // 5)), int(rng.integers(20, SIDE_PX // 2))
    for line in range(rng.integers(1, 6)):
        text = "".join(rng.choice(_LETTERS, rng.integers(5, 22)))
        origin = left, top + round(line * size * 40)
        cv2.putText(rgb, text, origin, int(rng.integers(5)), size, colour, 1 + (size > 0.6), cv2.LINE_AA)
