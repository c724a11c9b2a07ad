"""Telling whether files have changed: how both a notebook and a saved table go out of date."""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from hatelib.files import sha256_if_there
from hatelib.runs.naming import fingerprint

Digests = dict[str, str | None]


def imported_files() -> set[Path]:
    """The files of the imported modules that are hatelib's or the user's."""
    files = (
        vars(module).get("__file__")
        for name, module in sys.modules.copy().items()
        if module and name.startswith("hatelib")
    )
    return {Path(file).absolute() for file in files if isinstance(file, str)}


def code_cells(notebook: Path) -> list[str]:
    """The code in a notebook's file. A damaged file has none."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError):
        return []


def _digest(path: Path) -> str | None:
    # Running a notebook changes its outputs, which are no input to anything.
    if path.suffix == ".ipynb" and path.is_file():
        return fingerprint(code_cells(path))
    return sha256_if_there(path)


def name_of(path: Path, root: Path) -> str:
    """A path from the project's root if it is inside it, so that the project can be moved."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def digests(paths: Iterable[Path], root: Path) -> Digests:
    """A hash of each file, or of its code if it is a notebook, and None if it is missing."""
    return {name_of(path, root): _digest(path) for path in sorted(paths)}


def first_changed(recorded: Mapping[str, str | None], root: Path) -> str:
    """The first of some files that is no longer as `digests` found it, or ""."""
    return next((name for name, old in recorded.items() if _digest(root / name) != old), "")
