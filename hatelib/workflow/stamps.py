"""The record of a notebook's last run, by which it is known to be up to date."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hatelib.files import sha256_if_there, write_text
from hatelib.notebook.file_digests import digests, first_changed, name_of
from hatelib.runs.identity import fingerprint
from hatelib.workflow.plan import Job


def cells(contents: Any) -> list[tuple[str, str]]:
    """What a person wrote in a notebook."""
    return [(cell.cell_type, cell.source) for cell in contents.cells]


class Stamp:
    """A job's cells and parameters, and every file that it imported, read or wrote."""

    def __init__(self, job: Job, contents: Any, mode: str) -> None:
        self._root = job.workspace.root
        self._path = job.workspace.folder / "stamps" / f"{job.notebook.path.stem}.json"
        self._key = fingerprint(cells(contents), job.parameters, mode)
        self._output = job.workspace.notebooks / job.notebook.path.name

    def is_fresh(self) -> bool:
        """Whether none of that has changed since `write`."""
        try:
            recorded = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            return False
        return (
            recorded["key"] == self._key
            and recorded.get("output") == sha256_if_there(self._output)
            and not first_changed(recorded["files"], self._root)
        )

    def write(self, touched: Collection[Path], began: float, usage: dict[str, int]) -> None:
        """Record a run that began at this time. A module edited since then leaves it stale."""
        files = digests(touched, self._root)
        for path in touched:
            if path.suffix == ".py" and path.is_file() and path.stat().st_mtime > began:
                files[name_of(path, self._root)] = "edited"
        record = {"key": self._key, "output": sha256_if_there(self._output), "files": files}
        write_text(self._path, json.dumps(record | usage, indent=1))
