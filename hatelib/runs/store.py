"""The run store: each result is one file, named by a hash of all that determines it."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from hatelib.errors import NotTrained
from hatelib.files import room_for
from hatelib.progress import notice
from hatelib.runs.archive import Archive
from hatelib.runs.array_files import Arrays, Damaged, read_arrays, write_arrays
from hatelib.runs.identity import fingerprint
from hatelib.runs.provenance import hardware
from hatelib.runs.work import Work

RUN_FORMAT = 1
T = TypeVar("T")


@dataclass(frozen=True)
class RunStore:
    """A folder of finished work, which several processes may share, and any published runs.

    Unless it `trains`, it raises `NotTrained` for a run that neither of them has. With `afresh`,
    work that uses the user's own code is done again even if it is stored.
    """

    folder: Path
    archive: Archive | None = None
    trains: bool = True
    afresh: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the folder alone, since its job is to compute."""
        return RunStore, (self.folder,)

    def path(self, kind: str, key: Any) -> Path:
        """Where the file for `key` is, or will be."""
        return self.folder / kind / fingerprint(RUN_FORMAT, key)

    def file(self, path: Path, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
        """`read(path)`. If the file is missing or `Damaged`, one process first calls `write`."""
        try:
            return read(path)
        except (FileNotFoundError, Damaged):
            pass
        # The system frees the lock of a killed process, so no stale lock blocks a resumed run.
        lock = FileLock(path.with_suffix(".lock"))
        with room_for(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=5)
            except Timeout:
                notice(f"Waiting for another process to finish {path.parent.name}/{path.name}.")
                lock.acquire()
        try:
            try:
                return read(path)
            except Damaged:
                notice(f"{path} is damaged, so it is being computed again.")
            except FileNotFoundError:
                pass
            for abandoned in path.parent.glob(f".{path.name}.*.partial"):
                abandoned.unlink()
            write(path)
            return read(path)
        finally:
            lock.release()

    def arrays(
        self, path: Path, compute: Callable[[], Mapping[str, Any]], skip: str | None = None
    ) -> Arrays:
        """The arrays stored at `path`, which are computed and stored first if need be."""
        return self.file(
            path,
            lambda path: write_arrays(path, {**compute(), "hardware": hardware()}, RUN_FORMAT),
            functools.partial(read_arrays, newest=RUN_FORMAT, skip=skip),
        )

    def result(
        self, work: Work, compute: Callable[[], Mapping[str, Any]], skip: str | None = None
    ) -> Arrays:
        """The arrays of some work: published, stored or computed now, as the archive prefers."""
        path = self.path(work.kind, work.key)
        if self.afresh and work.yours:
            path.unlink(missing_ok=True)
        if not (self.trains or path.exists()):
            return self._only_published(work)
        if work.key is None:
            return dict(compute())

        def own() -> Arrays:
            if work.yours and path.exists():
                notice(
                    f"{work.title} comes from the run store, since no change to your code was "
                    "seen. To train it again, ask `experiment.afresh()` in place of `experiment`."
                )
            return self.arrays(path, compute, skip)

        return self.archive.result(work, path.exists(), own) if self.archive else own()

    def _only_published(self, work: Work) -> Arrays:
        def refuse() -> Arrays:
            command = self.archive.command if self.archive else "make long"
            raise NotTrained(f"{work.title} is a long run, which only `{command}` trains.")

        if not self.archive:
            return refuse()
        return replace(self.archive, mode="prefer").result(work, False, refuse)

    def lacks(self, work: Work) -> bool:
        """Whether `result` would compute something that another process could store for it."""
        if not self.trains or work.key is None or (self.afresh and work.yours):
            return False
        stored = self.path(work.kind, work.key).exists()
        return not (stored or (self.archive and self.archive.find(work, stored=False)))
