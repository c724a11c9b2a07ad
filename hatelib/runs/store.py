"""The run store: each result is one file, named by a hash of all that determines it."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from hatelib.errors import HatelibError
from hatelib.files import atomic
from hatelib.progress import notice

RUN_FORMAT = 1
Arrays = dict[str, np.ndarray]


def _plain(value: Any) -> Any:
    """Reduce what JSON cannot hold to something that it can, with the same identity."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame):
        return {name: value[name] for name in value}
    if isinstance(value, pd.Series):
        return value.astype(object).where(value.notna(), None).tolist()
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return value.tolist()
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    raise HatelibError(
        f"A {type(value).__name__} cannot identify a run. "
        "Use numbers, strings, tuples, arrays or frozen dataclasses as settings."
    )


def fingerprint(*values: Any) -> str:
    """A short hash of settings, tables and arrays, the same in every process."""
    text = json.dumps(values, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def write_arrays(path: Path, arrays: Mapping[str, Any], version: int) -> None:
    """Write named arrays and their format version as one NumPy archive."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, format_version=version, **arrays)


def read_arrays(path: Path, newest: int, skip: str | None = None) -> Arrays:
    """Read an archive of `write_arrays`, leaving out the names that start with `skip`."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        if (version := int(archive["format_version"])) > newest:
            raise HatelibError(
                f"{path} has format {version}, and this hatelib reads up to {newest}. "
                "Upgrade hatelib."
            )
        names = [name for name in archive.files if name != "format_version"]
        return {name: archive[name] for name in names if not (skip and name.startswith(skip))}


@dataclasses.dataclass(frozen=True)
class RunStore:
    """A folder of finished work, which several processes may share."""

    folder: Path

    def path(self, kind: str, key: Any) -> Path:
        """Where the file for `key` is, or will be."""
        return self.folder / kind / fingerprint(RUN_FORMAT, key)

    def file(
        self, kind: str, key: Any, write: Callable[[Path], None], intact: Callable[[Path], bool]
    ) -> Path:
        """The file for `key`. Unless it is there and intact, one process calls `write`."""
        path = self.path(kind, key)
        if path.exists() and intact(path):
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        # The system frees the lock of a killed process, so no stale lock blocks a resumed run.
        lock = FileLock(path.with_suffix(".lock"))
        try:
            lock.acquire(timeout=5)
        except Timeout:
            notice(f"Waiting for another process to finish {kind}/{path.name}.")
            lock.acquire()
        try:
            if path.exists():
                if intact(path):
                    return path
                notice(f"{path} is damaged, so it is being computed again.")
            for abandoned in path.parent.glob(f".{path.name}.*.partial"):
                abandoned.unlink()
            write(path)
        finally:
            lock.release()
        return path

    def arrays(
        self, kind: str, key: Any, compute: Callable[[], Mapping[str, Any]], skip: str | None = None
    ) -> Arrays:
        """The stored arrays for `key`, computed and stored first if need be."""
        path = self.file(
            kind, key, lambda path: write_arrays(path, compute(), RUN_FORMAT), _is_intact
        )
        return read_arrays(path, RUN_FORMAT, skip)


def _is_intact(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile:
        return False
