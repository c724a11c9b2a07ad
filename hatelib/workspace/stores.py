"""A project's two run stores, as the environment asks for them. See docs/runs.md."""

import os
from collections.abc import Callable
from pathlib import Path

from hatelib.profiles import require
from hatelib.runs.published import Published
from hatelib.runs.store import RunStore

USE, LONG = "HATELIB_PUBLISHED", "HATELIB_LONG"
USES = ("unless-stored", "prefer", "ignore", "extend")


def open_stores(
    root: Path, announce: Callable[[str], None], command: Callable[[str], str]
) -> tuple[RunStore, RunStore]:
    """The store of standard runs, and that of long runs, which only `make long` trains."""
    folder = Path(os.environ.get("HATELIB_RUNS") or root / "build" / "runs")
    use = os.environ.get(USE) or "unless-stored"
    require(use in USES, USE, use, f"one of {', '.join(USES)}")

    def store(long: bool, trains: bool) -> RunStore:
        if trains and use == "ignore":
            return RunStore(folder)
        grows = trains and use == "extend"
        return RunStore(folder, Published(root / "runs", announce, command, long, grows), trains)

    return (
        store(long=False, trains=use != "prefer"),
        store(long=True, trains=bool(os.environ.get(LONG))),
    )
