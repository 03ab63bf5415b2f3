"""Gives memory that has been freed back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """Opening the models leaves much of it, and so does a pass. glibc keeps it where no other thread can use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
