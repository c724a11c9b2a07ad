"""The files of trunk states: raw float32, a row a token, and then a checksum."""

import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hatelib.encoder.checkpoint import Checkpoint
from hatelib.files import atomic
from hatelib.runs.array_files import Damaged

STATES_FORMAT = 2
_TRAILER = "<II"  # The format, and the CRC-32 of all that comes before.
_CHUNK = 2**20
_SPOT_CHECKS = 32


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


def read_format_1(
    path: Path,
    tokens: list[list[int]],
    checkpoint: Checkpoint,
    layers: int,
    encode: Callable[[list[list[int]]], np.ndarray],
) -> np.ndarray | None:
    """The states in a file with no checksum, if they can be shown to be right.

    A trunk ends in a layer norm, so every row has a known mean and spread, which damage upsets.
    Encoding a few of the texts again shows that the present code gives the same states.
    """
    lengths, width = [len(ids) for ids in tokens], checkpoint.architecture.width
    if path.stat().st_size != sum(lengths) * width * 4:
        return None
    states = np.fromfile(path, "<f4").reshape(-1, width)
    part, layer = ("output_norm", layers - 1) if layers else ("norm", None)
    scale, shift = (checkpoint.weight(part, layer, kind) for kind in ("weight", "bias"))
    with np.errstate(all="ignore"):
        unit = (states - shift) / scale
        normal = np.allclose(unit.mean(1), 0, atol=1e-4) and np.allclose(unit.std(1), 1, atol=1e-2)
    if not normal:
        return None
    step = -(-len(tokens) // _SPOT_CHECKS)
    stored = np.concatenate(np.split(states, np.cumsum(lengths)[:-1])[::step])
    return states if np.allclose(stored, encode(tokens[::step]), atol=1e-3) else None
