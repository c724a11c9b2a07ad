"""Writing files so that an interruption leaves the old version or the new, never half of one."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from hatelib.errors import HatelibError

_FORMULA = r"\s*[=+@-]"


@contextmanager
def room_for(path: Path) -> Iterator[None]:
    """Turn the error of a full disk, met while writing `path`, into advice."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HatelibError(
            f"The disk is full, so {path} could not be written. Free some space, or set "
            "HATELIB_RUNS to a folder on another disk, and run again: finished work is kept."
        ) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with room_for(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def sha256(path: Path) -> str:
    """The SHA-256 of a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_if_there(path: Path) -> str | None:
    """The same, or None if there is no such file."""
    return sha256(path) if path.is_file() else None


def to_csv(table: pd.DataFrame) -> str:
    """A table as CSV in which no text can become a spreadsheet formula."""

    def defuse(cell: object) -> object:
        risky = isinstance(cell, str) and re.match(_FORMULA, cell)
        return f"'{cell}" if risky else cell

    safe = table.rename(columns=defuse)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].astype(object).map(defuse)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """A table that `to_csv` wrote, with its cells' text as it was."""
    types = dict.fromkeys(text_columns, str)
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=types)
    return table.replace(f"^'(?={_FORMULA})", "", regex=True)
