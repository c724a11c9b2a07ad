"""A project's two run stores, as the environment asks for them. See docs/runs.md."""

import os
from collections.abc import Callable
from pathlib import Path

from hatelib.runs.archive import EARLIER_MODES, LONG, MODE, Archive
from hatelib.runs.store import RunStore


def open_stores(
    root: Path, announce: Callable[[str], None], command: Callable[[str], str]
) -> tuple[RunStore, RunStore]:
    """The store of standard runs, and that of long runs, which only `make long` trains.

    `command` gives the make command for a target.
    """
    folder = Path(os.environ.get("HATELIB_RUNS") or root / "build" / "runs")
    mode = os.environ.get(MODE) or "unless-stored"
    mode = EARLIER_MODES.get(mode, mode)
    trains_long = bool(os.environ.get(LONG))
    standard = Archive(root / "runs", mode, announce, command("all"))
    long = Archive(
        root / "runs", mode if trains_long else "prefer", announce, command("long"), True
    )
    return RunStore(folder, standard), RunStore(folder, long, trains_long)
