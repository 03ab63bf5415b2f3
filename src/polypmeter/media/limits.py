"""Limits on inputs, set well above what recorders write, so that a wrong file is refused before it fills the memory."""

from pathlib import Path

from polypmeter.errors import InputError

MOST_PIXELS = 64_000_000
LONGEST_H = 24
LARGEST_TABLE_MB = 50


def check_pixels(path: Path, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(path, f"{width} x {height} is past the limit of {MOST_PIXELS // 10**6} million pixels")


def check_duration(path: Path, duration_s: float) -> None:
    if duration_s > LONGEST_H * 3600:
        raise InputError(path, f"{duration_s / 3600:.0f} hours is past the limit of {LONGEST_H} hours; split it")


def check_table(path: Path, size_bytes: int) -> None:
    if size_bytes > LARGEST_TABLE_MB * 10**6:
        raise InputError(path, f"it holds {size_bytes / 10**6:.0f} MB, past the limit of {LARGEST_TABLE_MB} MB")
