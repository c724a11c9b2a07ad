"""Memory: arrays that XLA can read in place, and when freed memory goes back to the system."""

import ctypes
import gc
import math
import platform

import numpy as np

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.
_MB = 2**20
_GLIBC = platform.libc_ver()[0] == "glibc"
_ALIGNMENT = 64  # XLA reads only arrays whose address is a multiple of this many bytes.


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array of zeros that XLA can read where it lies. Any other has to be copied first."""
    size = math.prod(shape) * dtype.itemsize
    room = np.zeros(size + _ALIGNMENT, "uint8")
    start = -room.ctypes.data % _ALIGNMENT
    return room[start : start + size].view(dtype).reshape(shape)


def is_aligned(array: np.ndarray) -> bool:
    """Whether XLA can read an array where it lies."""
    return array.flags.carray and array.ctypes.data % _ALIGNMENT == 0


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
