"""The files of trunk states: raw float32, a row a token, and then a checksum."""

import struct
import zlib
from pathlib import Path

import numpy as np

from hatelib.files import atomic
from hatelib.runs.array_files import Damaged

STATES_FORMAT = 2
_TRAILER = "<II"  # The format, and the CRC-32 of all that comes before.
_CHUNK = 2**20


def write_shard(path: Path, states: np.ndarray) -> None:
    """Write a (tokens, width) array."""
    data = np.ascontiguousarray(states, "<f4").data
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(data)
        file.write(struct.pack(_TRAILER, STATES_FORMAT, zlib.crc32(data)))


def check_shard(path: Path, size: int) -> Path:
    """The path of a file that holds `size` bytes of states, just as they were written."""
    checksum = 0
    with path.open("rb") as file:
        for start in range(0, size, _CHUNK):
            checksum = zlib.crc32(file.read(min(_CHUNK, size - start)), checksum)
        if file.read() != struct.pack(_TRAILER, STATES_FORMAT, checksum):
            raise Damaged(path)
    return path
