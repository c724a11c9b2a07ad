"""When the C allocator hands memory back to the system: between runs, and not between steps."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.
_MB = 2**20
_GLIBC = platform.libc_ver()[0] == "glibc"


def keep_freed_memory() -> None:
    """Let the next step reuse the buffers of the last. Does nothing without glibc.

    By default glibc returns them, and every step pays again to fault their pages in.
    """
    if _GLIBC:
        for option, size in ((_TRIM_THRESHOLD, 256), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(option, size * _MB)


def release_memory() -> None:
    """Free finished networks, which hold cycles, and hand back what they and XLA used."""
    gc.collect()
    trim_memory()


def trim_memory() -> None:
    """Hand back what is free already."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
