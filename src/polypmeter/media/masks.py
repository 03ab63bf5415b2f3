"""Masks: reading them, pairing them with images, and turning them into polygons and back."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from polypmeter.errors import InputError
from polypmeter.media.files import name_key
from polypmeter.media.mask_values import MaskValues, UnclearMask, polyp_of
from polypmeter.media.stills import exif_orientation, is_jpeg, read_palette, read_values

_SPECK_SHARE = 0.0005


def read_mask(
    path: Path, shape: Sequence[int] | None = None, chosen: MaskValues | None = None, image: Path | None = None
) -> np.ndarray:
    """A (H, W) boolean mask from JPEG, 0/1, 0/255, 1-bit, palette, colour or probabilities. With its image's `shape`,
    its size is checked, and with the `image` too, which way up it is."""
    pixels = read_values(path)
    if image and shape:
        check_upright(path, pixels, image, shape)
    if shape is not None and pixels.shape[:2] != tuple(shape[:2]):
        height, width = pixels.shape[:2]
        raise InputError(path, f"the mask is {width} x {height}, and its image is {shape[1]} x {shape[0]}")
    try:
        return polyp_of(pixels, chosen or MaskValues(), read_palette(path), is_jpeg(path))
    except UnclearMask as error:
        raise InputError(path, str(error)) from None


def check_upright(path: Path, values: np.ndarray, image: Path, shape: Sequence[int]) -> None:
    """Some tools draw on an image as it is shown, and some as it is stored. Only a map's shape or own tag tells."""
    orientation = exif_orientation(image) or 1
    has_shown_shape = orientation > 4 and (values.shape[0] - values.shape[1]) * (shape[0] - shape[1]) > 0
    if 1 < orientation <= 8 and values.any() and not has_shown_shape and exif_orientation(path) is None:
        remedy = "if it fits the image as stored, remove that tag; if as shown, save the image upright"
        raise InputError(path, f"an EXIF tag turns its image, {image.name}, and it has no such tag; {remedy}")


class MaskIndex:
    """Finds the mask of image `N` among files named `N`, `pN` (ColonDB) or `N_mask` (PolypGen), of any suffix."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_stem: dict[tuple[Path, str], list[Path]] = {}
        for path in paths:
            self._by_stem.setdefault((path.parent, name_key(path.stem)), []).append(path)

    def find(self, folder: Path, image: Path) -> Path | None:
        """The image's mask in `folder`, if it has one."""
        stem = name_key(image.stem)
        # One of PolypGen's images is released with a stray last character, which its mask lacks.
        for name in (stem, f"{stem}_mask", f"p{stem}", f"{stem.rstrip(']_')}_mask"):
            found = [path for path in self._by_stem.get((folder, name), []) if path != image]
            if len(found) > 1:
                raise InputError(image, f"two masks fit it, {found[0].name} and {found[1].name}; remove one")
            if found:
                return found[0]
        return None


def to_polygons(mask: np.ndarray) -> list[np.ndarray]:
    """The outer outlines of a mask, each (N, 2) int32 x and y of boundary pixels."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] for contour in contours]


def polygons_without_specks(mask: np.ndarray) -> list[np.ndarray]:
    return [polygon for polygon in to_polygons(mask) if cv2.contourArea(polygon) >= _SPECK_SHARE * mask.size]


def from_polygons(polygons: Iterable[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    """The boolean mask that the outlines enclose."""
    mask = np.zeros(tuple(shape[:2]), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.asarray(polygon, np.int32)], 1)
    return mask.view(bool)


def resize_mask(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    """A boolean mask at another size, by the share of each new pixel that it covers."""
    return resize(mask.astype(np.uint8) * 255, width, height) > 127


def network_input(rgb: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 to (1, 3, H, W) in [0, 1]."""
    return np.ascontiguousarray(rgb.transpose(2, 0, 1))[None] / np.float32(255)


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize without aliasing: by area when shrinking, bilinear when enlarging."""
    shrinks = width * height < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def thumbnail(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Nearly what `resize` gives, for what is done to every frame: OpenCV averages areas fast only when it halves."""
    if min(pixels.shape[1] / width, pixels.shape[0] / height) > 2:
        pixels = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return resize(pixels, width, height)
