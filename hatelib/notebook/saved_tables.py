"""Tables that one notebook saves and a reader's own notebook loads.

None of the study's notebooks loads one. Each table records what it was made from, so that it can
be made again when any of that changes.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from hatelib.data.corpora import FROM_FILE
from hatelib.errors import HatelibError
from hatelib.files import atomic, track
from hatelib.notebook import commands
from hatelib.notebook.file_digests import (
    Digests,
    code_cells,
    digests,
    first_changed,
    imported_files,
)
from hatelib.notebook.remarks import in_notebook
from hatelib.progress import notice
from hatelib.runs.identity import fingerprint

if TYPE_CHECKING:
    from hatelib.notebook.workspace import Workspace

TABLE_FORMAT = 1
_ORIGIN = "hatelib_origin"


class _Found(NamedTuple):
    """A saved table, the files that it rests on, and why it is out of date, if it is."""

    table: pd.DataFrame
    origin: dict[str, Any]
    inputs: Digests
    outdated: str
    path: Path


def _cell_digests(cells: list[str]) -> set[str]:
    return {fingerprint(cell.strip()) for cell in cells if cell.strip()}


def _cells_run_by_hand() -> list[str]:
    """The cells that a person has run in this kernel. They may be a copy's, or never be saved."""
    if not in_notebook() or commands.runner_options() is not None:
        return []
    from IPython import get_ipython

    return list(get_ipython().history_manager.input_hist_raw)


class SavedTables:
    """The tables of one workspace. `inputs` gathers the files that this notebook has read."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._root = workspace, workspace.root
        self.inputs: Digests = {}

    def save(self, name: str, table: pd.DataFrame, facts: dict[str, Any]) -> None:
        """See `Workspace.save`."""
        origin = {
            "inputs": self.inputs | digests(imported_files(), self._root),
            "notebooks": digests((self._root / "notebooks").glob("*.ipynb"), self._root),
            "cells": sorted(_cell_digests(_cells_run_by_hand())),
            "profile": fingerprint(self._workspace.profile),
            "options": commands.runner_options(),
            "remarks": self._workspace.remarks.said,
        }
        table = table.copy()
        table.attrs = json.loads(json.dumps({"format": TABLE_FORMAT, _ORIGIN: origin, **facts}))
        with atomic(track(self._workspace.folder / f"{name}.parquet")) as scratch:
            table.to_parquet(scratch)

    def _read(self, name: str, made_by: str) -> _Found | None:
        folders = self._workspace.folder, self._workspace.plain_folder
        paths = (track(folder / f"{name}.parquet") for folder in folders)
        if not (path := next(filter(Path.exists, paths), None)):
            return None
        try:
            table = pd.read_parquet(path)
        except (OSError, ValueError):
            notice(f"{path} is damaged.")
            return None
        if table.attrs["format"] > TABLE_FORMAT:
            raise HatelibError(f"{path} was written by a newer hatelib. Upgrade hatelib.")
        origin = table.attrs.pop(_ORIGIN, {})
        makers = {
            file: digest
            for file, digest in origin.get("notebooks", {}).items()
            if Path(file).name.startswith(f"{made_by}_") and "-Copy" not in file
        }
        inputs, outdated = origin.get("inputs", {}) | makers, ""
        if not origin:
            outdated = "an earlier hatelib made it"
        elif origin["profile"] != fingerprint(self._workspace.profile):
            outdated, origin["options"] = "it was made with other settings", None
        elif file := first_changed(inputs, self._root):
            outdated = f"{file} has changed"
        elif makers:
            saved = _cell_digests([c for file in makers for c in code_cells(self._root / file)])
            if not saved.issuperset(origin.get("cells", [])):
                outdated = f"it was made by cells that are not in notebook {made_by} as saved"
        return _Found(table, origin, inputs | digests([path], self._root), outdated, path)

    def _make_again(self, made_by: str, found: _Found | None) -> None:
        workspace, options = self._workspace, None
        if found and found.path.parent == workspace.folder:
            options = found.origin.get("options")
        # A user's file cannot be read again without the options that named it.
        if options or workspace.data not in FROM_FILE:
            options = options or commands.as_options(workspace.choices)
            commands.run_for_tables(made_by, options, self._root)

    def load(self, name: str, made_by: str) -> pd.DataFrame:
        """See `Workspace.load`."""
        workspace, found = self._workspace, self._read(name, made_by)
        if (not found or found.outdated) and in_notebook() and not commands.is_being_run(made_by):
            self._make_again(made_by, found)
            found = self._read(name, made_by)
        if not found:
            raise HatelibError(
                f"build/{workspace.name}/{name}.parquet is missing, because notebook {made_by} has "
                "not been run with this profile and data. Run it first, in JupyterLab or with "
                f"`{workspace.command(made_by)}`."
            )
        if found.outdated:
            workspace.remarks.once(
                f"**The table {name} may be out of date:** {found.outdated}. Run notebook "
                f"{made_by} again."
            )
        self.inputs |= found.inputs
        for sentence in found.origin.get("remarks", []):
            workspace.remarks.once(sentence)
        return found.table
