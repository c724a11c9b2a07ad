"""An IPython extension that lists what a notebook imports and opens, for the runner's stamps."""

import os
import sys
from pathlib import Path
from typing import Any

from hatelib.execute.file_digests import imported_files
from hatelib.files import track
from hatelib.runs.package import FOLDER
from hatelib.workspace import project_root


def load_ipython_extension(shell: Any) -> None:
    """After each cell, track the modules and the files of the project that it has used."""
    root, opened, tracked = project_root(), set[str](), set[Path]()
    # The workspace tracks its own tables, and the rest of these is no input to a notebook.
    ignored = (root / "build", Path(sys.prefix), Path(os.environ.get("HATELIB_RUNS") or sys.prefix))

    def is_input(path: Path) -> bool:
        inside = path.is_relative_to(root) and not any(map(path.is_relative_to, ignored))
        return (inside or path.is_relative_to(FOLDER)) and path.suffix not in (".pyc", ".ipynb")

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        named = event == "open" and isinstance(arguments[0], str | Path)
        if named and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            opened.add(os.path.abspath(arguments[0]))

    def report(_: object) -> None:
        fresh = opened.copy()  # Another thread may be adding to it.
        opened.difference_update(fresh)
        files = set(filter(is_input, map(Path, fresh)))
        for path in (files | imported_files()) - tracked:
            tracked.add(track(path))

    sys.addaudithook(note)
    shell.events.register("post_run_cell", report)
