"""DICOM files: their headers, and their pixels as RGB."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from polypmeter.errors import InputError
from polypmeter.media.limits import check_pixels

if TYPE_CHECKING:
    from pydicom import Dataset


def is_dicom(path: Path) -> bool:
    """By content: archives give these files any suffix, or none."""
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def read_header(path: Path) -> "Dataset":
    import pydicom

    # Its warnings quote the values that they are about, such as identifiers and dates.
    warnings.filterwarnings("ignore", module="pydicom")
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        check_pixels(path, header.get("Columns") or 0, header.get("Rows") or 0)
    except InputError:
        raise
    except Exception:  # A damaged header fails in many ways.
        raise InputError(path, "its DICOM header is damaged") from None
    return header


def holds_video_stream(header: "Dataset") -> bool:
    from pydicom.uid import MPEGTransferSyntaxes

    return header.file_meta.get("TransferSyntaxUID") in MPEGTransferSyntaxes


def frame_count(header: "Dataset") -> int:
    """0 for a report, a directory or a segmentation."""
    is_picture = header.get("Rows") and header.get("Modality") != "SEG"
    return int(header.get("NumberOfFrames") or 1) if is_picture else 0


def pixel_aspect(header: "Dataset") -> float:
    """A pixel's width over its height."""
    tall, wide = header.get("PixelAspectRatio") or (1, 1)
    return float(wide / tall) if wide and tall else 1.0


def read_frames(path: Path, header: "Dataset", first: int = 0) -> Iterator[np.ndarray]:
    """(H, W, 3) RGB uint8 on the stored grid. pydicom converts YBR, so nothing here does it again."""
    from pydicom.pixels import apply_color_lut, iter_pixels

    try:
        for pixels in iter_pixels(path, indices=range(first, frame_count(header)) if first else None):
            bits = header.BitsStored
            if header.PhotometricInterpretation == "PALETTE COLOR":
                pixels = apply_color_lut(pixels, header)
                bits = 8 * pixels.itemsize
            pixels = (pixels >> max(bits - 8, 0)).astype(np.uint8)
            if pixels.ndim == 2:
                pixels = np.dstack([~pixels if header.PhotometricInterpretation == "MONOCHROME1" else pixels] * 3)
            yield pixels
    except Exception as error:  # The decoders' errors share no narrower base.
        syntax = getattr(header.file_meta.get("TransferSyntaxUID"), "name", "no transfer syntax")
        cause = "need a decoder: pip install 'pylibjpeg[all]'" if "missing dep" in str(error) else "are damaged"
        raise InputError(path, f"its pixels ({syntax}) {cause}") from None
