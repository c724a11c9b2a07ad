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
    # Both archives say the same, so a notebook that uses both says it only once.
    origin = (
        f"These results use published {'long runs' if mode == 'ignore' else 'runs'}, and "
        f"`runs/index.csv` says how each was made. `{command('all')}` trains the standard runs "
        f"afresh, and `{command('long')}` the long ones."
    )
    standard = Archive(root / "runs", mode, announce, command("all"), origin=origin)
    long_mode = mode if trains_long else "prefer"
    long = Archive(root / "runs", long_mode, announce, command("long"), long=True, origin=origin)
    return RunStore(folder, standard), RunStore(folder, long, trains_long)
