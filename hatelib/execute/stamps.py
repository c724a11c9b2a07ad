"""The record of a notebook's last run, by which it is known to be up to date."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hatelib.execute.file_digests import digests, first_changed, name_of
from hatelib.execute.plan import Job
from hatelib.files import sha256_if_there, write_text
from hatelib.runs.naming import fingerprint


def cells(contents: Any) -> list[tuple[str, str]]:
    """What a person wrote in a notebook."""
    return [(cell.cell_type, cell.source) for cell in contents.cells]


class Stamp:
    """A job's cells and parameters, and every file that it imported, read or wrote."""

    def __init__(self, job: Job, contents: Any, mode: str) -> None:
        self._root = job.workspace.root
        self._path = job.workspace.folder / "stamps" / f"{job.notebook.path.stem}.json"
        self._key = fingerprint(cells(contents), job.parameters, mode)
        self._asked, self._store = fingerprint(job.parameters, mode), job.workspace.store.folder
        self._output = job.workspace.notebooks / job.notebook.path.name

    def _recorded(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def has_trained(self) -> bool:
        """Whether its runs are very likely stored: it has run with these parameters and modules."""
        recorded = self._recorded()
        modules = {k: each for k, each in recorded.get("files", {}).items() if k.endswith(".py")}
        same = recorded.get("asked") == self._asked and not first_changed(modules, self._root)
        return same and self._store.exists()

    def is_fresh(self) -> bool:
        """Whether none of that has changed since `write`."""
        recorded = self._recorded()
        return (
            recorded.get("key") == self._key
            and recorded.get("output") == sha256_if_there(self._output)
            and not first_changed(recorded["files"], self._root)
        )

    def write(self, touched: Collection[Path], began: float, usage: dict[str, int]) -> None:
        """Record a run that began at this time. A module edited since then leaves it stale."""
        files = digests(touched, self._root)
        for path in touched:
            if path.suffix == ".py" and path.is_file() and path.stat().st_mtime > began:
                files[name_of(path, self._root)] = "edited"
        output = sha256_if_there(self._output)
        record = {"key": self._key, "asked": self._asked, "output": output, "files": files}
        write_text(self._path, json.dumps(record | usage, indent=1))
