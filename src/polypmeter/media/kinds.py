"""What a file is, by its content. Archives give files any suffix, or none."""

import io
import re
import warnings
from enum import Enum, auto
from pathlib import Path

from numpy.lib.format import MAGIC_PREFIX
from PIL import Image, UnidentifiedImageError

from polypmeter.errors import InputError
from polypmeter.media.containers import open_container, video_streams
from polypmeter.media.dicom_files import frame_count, holds_video_stream, is_dicom, read_header
from polypmeter.media.files import STILL_SUFFIXES, VIDEO_SUFFIXES, all_files, list_files

# Pillow also claims MPEG videos, PostScript and more, whose pixels it cannot give.
STILL_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "AVIF", "JPEG2000", "PPM")
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_HEIF_BRANDS = (b"heic", b"heix", b"mif1")
_PLAYLISTS = ("hls", "dash", "concat")
JPEG_START = b"\xff\xd8\xff"
_BETWEEN_JPEGS = re.compile(rb"\xff\xd9[\x00\xff]*(?=\xff\xd8\xff)")
_SEARCHED_BYTES = 8_000_000


class Kind(Enum):
    VIDEO = auto()
    STILL = auto()
    DICOM_VIDEO = auto()
    DICOM_STILL = auto()
    OTHER = auto()


def kind_of(path: Path) -> Kind:
    """The suffix counts only where the content says nothing, so that a damaged file fails in its turn, with a cause."""
    try:
        kind = _by_content(path) if path.is_file() else None
    except OSError:
        kind = None
    if kind:
        return kind
    suffix = path.suffix.lower()
    if suffix in (".dcm", ".dicom") or suffix in VIDEO_SUFFIXES:
        return Kind.VIDEO
    return Kind.STILL if suffix in STILL_SUFFIXES else Kind.OTHER


def list_stills(folder: Path, *, recursive: bool = False) -> list[Path]:
    """In numeric order. A data set holds thousands, so those named as stills are not opened until they are read."""
    return [
        path
        for path in all_files(folder, recursive=recursive)
        if path.suffix.lower() in STILL_SUFFIXES or _is_unnamed_still(path)
    ]


def list_maps(folder: Path, *, recursive: bool = False) -> list[Path]:
    """The files that may hold a mask or a depth map: stills and NumPy arrays."""
    return [*list_stills(folder, recursive=recursive), *list_files(folder, {".npy"}, recursive=recursive)]


def is_jpeg_stream(path: Path) -> bool:
    """Raw MJPEG: one JPEG after another of its size. A camera's still may end in a preview, which is smaller."""
    try:
        with path.open("rb") as file:
            if file.read(len(JPEG_START)) != JPEG_START:
                return False
            content = JPEG_START + file.read(_SEARCHED_BYTES)
        if not (between := _BETWEEN_JPEGS.search(content)):
            return False
        first, second = open_still(io.BytesIO(content)), open_still(io.BytesIO(content[between.end() :]))
    except (OSError, Image.DecompressionBombError):
        return False
    return first.format == "JPEG" and first.size == second.size


def open_still(source: Path | io.BytesIO) -> Image.Image:
    """Only its header is read."""
    Image.init()
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(source, formats=[name for name in STILL_FORMATS if name in Image.OPEN])


def _by_content(path: Path) -> Kind | None:
    if is_dicom(path):
        return _dicom_kind(path)
    if _start(path).startswith(MAGIC_PREFIX):  # Maps come by the thousand, and FFmpeg is slow to give up on each.
        return None
    return _picture_kind(path) or _container_kind(path)


def _is_unnamed_still(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        return _dicom_kind(path) is Kind.DICOM_STILL if is_dicom(path) else _picture_kind(path) is Kind.STILL
    except OSError:
        return False


def _dicom_kind(path: Path) -> Kind:
    try:
        header = read_header(path)
        frames = frame_count(header)
    except (InputError, ValueError, TypeError):
        return Kind.DICOM_VIDEO
    if frames > 1 or holds_video_stream(header):
        return Kind.DICOM_VIDEO
    return Kind.DICOM_STILL if frames else Kind.OTHER


def _picture_kind(path: Path) -> Kind | None:
    try:
        with open_still(path) as image:
            moves = image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)
    except UnidentifiedImageError:
        start = _start(path)
        return Kind.STILL if start[:4] in _TIFF_STARTS or start[8:] in _HEIF_BRANDS else None
    except Exception:  # A damaged picture fails in many ways, and one file must not end a search.
        return Kind.STILL
    return Kind.VIDEO if moves or is_jpeg_stream(path) else Kind.STILL


def _container_kind(path: Path) -> Kind | None:
    try:
        with open_container(path, str(path.absolute())) as container:
            name = container.format.name
            is_picture = name.endswith("_pipe") or name in ("image2", "ico")
            return Kind.VIDEO if video_streams(container) and not is_picture and name not in _PLAYLISTS else None
    except InputError:
        is_cut_mp4 = _start(path)[4:8] == b"ftyp"
        return Kind.VIDEO if is_cut_mp4 else None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(12)
