"""Still images and depth maps."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps, UnidentifiedImageError

from polypmeter.errors import InputError
from polypmeter.media.files import require_file


def read_pixels(path: Path) -> np.ndarray:
    """An upright image in its own number type: (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA."""
    require_file(path)
    try:
        try:
            with Image.open(path) as image:
                upright = ImageOps.exif_transpose(image)
                if upright.mode[0] not in "IF":
                    upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
                return np.array(upright)
        except UnidentifiedImageError:
            # CVC-ClinicDB's TIFFs hold RGB samples tagged as grey, which Pillow refuses.
            return tifffile.imread(path, key=0)
    except tifffile.TiffFileError:
        raise InputError(path, "not an image in a known format (JPEG, PNG, BMP, TIFF, WebP)") from None
    except (OSError, ValueError, SyntaxError, IndexError, Image.DecompressionBombError) as error:
        raise InputError(path, f"the image cannot be read ({error})") from None


def read_image(path: Path) -> np.ndarray:
    """An image as a person sees it: (H, W, 3) RGB uint8, transparent parts black."""
    pixels = read_pixels(path)
    if pixels.dtype.kind == "f":
        raise InputError(path, "the image holds floating-point samples; save it with 8 or 16 bits a channel")
    if pixels.dtype != np.uint8:
        pixels = (pixels >> 8).astype(np.uint8)
    if pixels.ndim == 2:
        return np.dstack([pixels] * 3)
    if pixels.shape[2] == 4:
        return (pixels[..., :3] * (pixels[..., 3:] / 255)).round().astype(np.uint8)
    return pixels


def read_depth_mm(path: Path, unit_mm: float) -> np.ndarray:
    """A depth map as (H, W) float32 millimetres along the optical axis, 0 where unknown.

    The largest value of a 16-bit map means "out of range", as in C3VD, and counts as unknown.
    """
    if path.suffix.lower() == ".npy":
        require_file(path)
        try:
            values = np.load(path).squeeze()
        except (OSError, ValueError) as error:
            raise InputError(path, f"not a NumPy array ({error})") from None
    else:
        values = read_pixels(path)
    if values.ndim == 3:
        if (values[..., :3] != values[..., :1]).any():
            raise InputError(path, "this is a colour picture, and a depth map has one value a pixel")
        values = values[..., 0]
    if values.ndim != 2:
        raise InputError(path, f"a depth map has two dimensions, and this has the shape {values.shape}")
    known = np.isfinite(values) & (values > 0)
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        known &= values < 65535
    return np.where(known, values.astype(np.float32) * np.float32(unit_mm), np.float32(0))


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Write RGB, 8-bit or 16-bit grey pixels; a boolean mask becomes 0 and 255."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels).save(path, quality=92)
