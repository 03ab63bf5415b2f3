"""Still images and depth maps."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageOps, UnidentifiedImageError

from polypmeter.errors import InputError
from polypmeter.media.dicom_files import (
    frame_count,
    holds_video_stream,
    is_dicom,
    pixel_aspect,
    read_frames,
    read_header,
)
from polypmeter.media.files import require_file
from polypmeter.media.limits import MOST_PIXELS, check_pixels


def read_pixels(path: Path) -> np.ndarray:
    """An upright image in its own number type: (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA."""
    require_file(path)
    if is_dicom(path):
        return _read_dicom(path)
    try:
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(path)
            with image:
                check_pixels(path, *image.size)
                upright = ImageOps.exif_transpose(image)
                if upright.mode[0] not in "IF":
                    upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
                return np.array(upright)
        except UnidentifiedImageError:
            # CVC-ClinicDB's TIFFs hold RGB samples tagged as grey, which Pillow refuses.
            with tifffile.TiffFile(path) as tiff:
                check_pixels(path, tiff.pages.first.imagewidth, tiff.pages.first.imagelength)
                return tiff.pages.first.asarray()
    except Image.DecompressionBombError:
        raise InputError(path, f"it is past the limit of {MOST_PIXELS // 10**6} million pixels") from None
    except tifffile.TiffFileError:
        raise InputError(path, "not an image in a known format (JPEG, PNG, BMP, TIFF, WebP, DICOM)") from None
    except (OSError, ValueError, SyntaxError, IndexError) as error:
        raise InputError(path, f"the image cannot be read ({error})") from None


def _read_dicom(path: Path) -> np.ndarray:
    header = read_header(path)
    if frame_count(header) != 1 or holds_video_stream(header):
        raise InputError(path, "this DICOM file is no still image; for a video, use `polypmeter analyze`")
    rgb = next(read_frames(path, header))
    aspect = pixel_aspect(header)
    return rgb if aspect == 1 else cv2.resize(rgb, (round(rgb.shape[1] * aspect), len(rgb)))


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


def as_jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
