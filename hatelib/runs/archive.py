"""The archive of published runs: the predictions in runs/, so that a reader need train nothing."""

import csv
import functools
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hatelib.errors import HatelibError
from hatelib.files import track
from hatelib.profiles import require
from hatelib.progress import notice
from hatelib.runs.array_files import Arrays, Damaged, read_arrays, write_arrays
from hatelib.runs.identity import fingerprint
from hatelib.runs.naming import RunName
from hatelib.runs.provenance import commit
from hatelib.runs.rounding import from_steps, to_steps
from hatelib.runs.versions import TRAINING_VERSIONS, is_accepted
from hatelib.runs.work import Work

PUBLISHED_FORMAT = 2
MODE = "HATELIB_PUBLISHED"
MODES = ("unless-stored", "prefer", "ignore", "refresh", "extend")
EARLIER_MODES = {"spare": "unless-stored"}
LONG = "HATELIB_LONG"
# Other kinds are small and stay exact: a minimal pair can differ by less than a step of rounding.
_ROUNDED_KINDS = ("dialect", "culture")
_PROBABILITIES = ("scores", "adversary", "probe")


class PublishedRun(NamedTuple):
    """A file's arrays, and what it says `about` itself: its title, settings, version and origin."""

    about: dict[str, Any]
    arrays: Arrays


def _as_probabilities(arrays: Arrays) -> Arrays:
    return {k: from_steps(each) if each.dtype == "<i2" else each for k, each in arrays.items()}


def _read(path: Path) -> PublishedRun | None:
    try:
        arrays = read_arrays(track(path), PUBLISHED_FORMAT)
    except FileNotFoundError:
        return None
    except Damaged:
        notice(f"{path} is damaged, so it is being computed again. `make restore` puts it back.")
        return None
    # Format 1 has neither a version nor settings. All its runs are of the first version.
    about = {"version": 1, "settings": {}} | json.loads(str(arrays.pop("about")))
    return PublishedRun(about, _as_probabilities(arrays))


@functools.cache
def _names_in_format_1() -> dict[str, str]:
    """Format 1 named its files by a hash of the code as it then was, so they have to be listed."""
    with Path(__file__).with_name("format_1_names.csv").open(encoding="utf-8") as file:
        return {row["now"]: row["before"] for row in csv.DictReader(file)}


@dataclass(frozen=True)
class Archive:
    """A folder of published runs. `announce` is given a sentence whenever one is used.

    A run is *current* if it has the present training version, and the code that would train it
    has passed `make accept`. The `mode` says when a published run is used:

    - "unless-stored": if it is current, and the run store does not have the run.
    - "prefer": if it is current, or if the run store does not have the run.
    - "ignore": never.
    - "refresh": always, once the stored run, trained if need be, has replaced it.
    - "extend": always. One that is missing or not current is first refreshed.

    `long` runs are kept in a folder of their own, and "extend" keeps them whatever their version.
    `command` is the one that trains these runs, and `origin` is announced for a current one.
    """

    folder: Path
    mode: str
    announce: Callable[[str], None]
    command: str = "make all"
    long: bool = False
    origin: str = "These results use published runs."

    def __post_init__(self) -> None:
        require(self.mode in MODES, MODE, self.mode, f"one of {', '.join(MODES)}")

    def _path(self, kind: str, name: RunName, version: int) -> Path:
        folder = self.folder / "long" if self.long else self.folder
        return folder / kind / f"{name.stem}-v{version}.npz"

    def _paths(self, kind: str, name: RunName) -> Iterator[Path]:
        """Where a run may be, from the present version back to the first format."""
        for version in range(TRAINING_VERSIONS[name.family], 0, -1):
            yield self._path(kind, name, version)
        if before := _names_in_format_1().get(name.stem):
            yield self.folder / kind / f"{before}.npz"

    def find(self, work: Work, stored: bool) -> PublishedRun | None:
        """The published run to use for some work, given whether the run store has it."""
        unwanted = self.mode in ("ignore", "refresh") or (stored and self.mode == "unless-stored")
        if unwanted or not work.name:
            return None
        for path in self._paths(work.kind, work.name):
            if (found := _read(path)) and work.name.agrees_with(found.about["settings"]):
                break
        else:
            return None
        if log := os.environ.get("HATELIB_OPENED"):
            with open(log, "a", encoding="utf-8") as file:
                file.write(f"{path.relative_to(self.folder).as_posix()}\n")
        version = TRAINING_VERSIONS[work.name.family]
        current = found.about["version"] == version and is_accepted(work.code)
        any_will_do = (self.mode == "prefer" and not stored) or (
            self.mode == "extend" and self.long
        )
        return found if current or any_will_do else None

    def result(self, work: Work, stored: bool, own: Callable[[], Arrays]) -> Arrays:
        """The published arrays if the mode allows them, and otherwise `own()`."""
        if not work.name:
            return own()
        found = self.find(work, stored)
        if not found and self.mode in ("refresh", "extend"):
            found = self._publish(work, work.name, own)
        if not found:
            return own()
        self.announce(self._origin(work, work.name, found.about["version"]))
        return found.arrays

    def _origin(self, work: Work, name: RunName, version: int) -> str:
        present = TRAINING_VERSIONS[name.family]
        if not is_accepted(work.code) or (version != present and not self.long):
            return (
                "**These results come from other code.** They use published runs, and hatelib's "
                f"training code has changed since. `{self.command}` gives the present code's."
            )
        if version != present:
            return (
                f"Some long runs were published with version {version} of the {name.family} "
                f"arithmetic, and hatelib now has version {present}. `{self.command}` trains them "
                "with that."
            )
        return self.origin

    def _publish(self, work: Work, name: RunName, own: Callable[[], Arrays]) -> PublishedRun | None:
        if not is_accepted(work.code):
            raise HatelibError(
                f"{work.title} cannot be published, because the code that trains it has changed "
                "since it was last accepted. Run `make accept`, and commit what it writes."
            )
        arrays, version = own(), TRAINING_VERSIONS[name.family]
        path = self._path(work.kind, name, version)
        about = {
            "run": work.title,
            "family": name.family,
            "version": version,
            "settings": name.settings,
            "hardware": str(arrays.pop("hardware")),
        }
        for label, array in arrays.items():
            if work.kind in _ROUNDED_KINDS and label.endswith(_PROBABILITIES):
                arrays[label] = to_steps(array)
        # A run that has not changed keeps its commit, and so its bytes, and git stores it once.
        old = _read(path)
        about["commit"] = old.about["commit"] if old and _is_same(old, about, arrays) else commit()
        write_arrays(path, {**arrays, "about": json.dumps(about)}, PUBLISHED_FORMAT, compress=True)
        return _read(path)


def _is_same(old: PublishedRun, about: dict[str, Any], arrays: Arrays) -> bool:
    same_numbers = fingerprint(_as_probabilities(arrays)) == fingerprint(old.arrays)
    return same_numbers and about.items() <= old.about.items()


def catalogue(folder: Path) -> pd.DataFrame:
    """A row for each published run: its file, title, training version, commit and hardware."""
    rows = [
        {"file": path.relative_to(folder).as_posix(), **found.about}
        for path in folder.rglob("*.npz")
        if (found := _read(path))
    ]
    columns = ["file", "run", "family", "version", "commit", "hardware"]
    return pd.DataFrame(rows, columns=columns).sort_values(["run", "file"])
