"""The predictions that are committed in runs/, so that a reader need train nothing."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from hatelib.files import track
from hatelib.profiles import require
from hatelib.progress import notice
from hatelib.runs.array_files import Arrays, Damaged, read_arrays, write_arrays
from hatelib.runs.provenance import commit
from hatelib.runs.work import Work

PUBLISHED_FORMAT = 1
MODE = "HATELIB_PUBLISHED"
MODES = ("spare", "prefer", "ignore", "refresh", "extend")
LONG = "HATELIB_LONG"
# Other kinds are small and stay exact: a minimal pair can differ by less than a step.
_BULKY = ("dialect", "culture")
_PROBABILITIES = ("scores", "adversary", "probe")
_STEP, _SMALLEST = 1 / 32, 1e-7


def pack(probabilities: np.ndarray) -> np.ndarray:
    """Log-odds against the first class, in whole steps, which compress to about a byte each.

    Each row keeps its likeliest class. A column of probabilities is taken as two classes.
    """
    wide = probabilities.astype(float)
    wide = np.column_stack([1 - wide, wide]) if wide.ndim == 1 else wide
    logs = np.log(wide.clip(_SMALLEST))
    steps = np.rint((logs - logs[:, :1]) / _STEP)
    winner = np.arange(wide.shape[1]) == wide.argmax(axis=1)[:, None]
    steps[winner] = np.maximum(steps[winner], np.where(winner, -np.inf, steps).max(axis=1) + 1)
    packed = (steps - steps[:, :1])[:, 1:].astype("<i2")
    return packed[:, 0] if probabilities.ndim == 1 else packed


def unpack(packed: np.ndarray) -> np.ndarray:
    """The probabilities that `pack` was given, to within a point."""
    wide = softmax(np.column_stack([np.zeros(len(packed)), packed * _STEP]), axis=1)
    return np.asarray(wide[:, 1] if packed.ndim == 1 else wide, dtype="float32")


def _read(path: Path) -> tuple[dict[str, Any], Arrays] | None:
    """What a published file says of itself, and its arrays."""
    try:
        arrays = read_arrays(track(path), PUBLISHED_FORMAT)
    except FileNotFoundError:
        return None
    except Damaged:
        notice(f"{path} is damaged, so it is being computed again. `make restore` puts it back.")
        return None
    about = json.loads(str(arrays.pop("about")))
    return about, {
        name: unpack(each) if each.dtype == "<i2" else each for name, each in arrays.items()
    }


@dataclass(frozen=True)
class Published:
    """A folder of published runs. `announce` is given a sentence whenever one is used.

    The `mode` says when that is:

    - "spare": to spare training, if the run is not stored here and came from the present code.
    - "prefer": ahead of a stored run. One from other code is used too, if none is stored.
    - "ignore": never.
    - "refresh": always, once the stored run, trained if need be, has replaced it.
    - "extend": always. One that is missing, or from other code, is first refreshed.
    """

    folder: Path
    mode: str
    announce: Callable[[str], None]
    command: str = "make all"

    def __post_init__(self) -> None:
        require(self.mode in MODES, MODE, self.mode, f"one of {', '.join(MODES)}")

    def _path(self, work: Work) -> Path:
        return self.folder / work.kind / f"{work.question}.npz"

    def _usable(self, work: Work, stored: bool) -> tuple[dict[str, Any], Arrays] | None:
        if self.mode in ("ignore", "refresh") or (stored and self.mode == "spare"):
            return None
        found = _read(self._path(work))
        if found and (found[0]["code"] == work.code or (self.mode == "prefer" and not stored)):
            return found
        return None

    def has(self, work: Work) -> bool:
        """Whether a published run would be used for work that is not stored."""
        return self._usable(work, stored=False) is not None

    def result(self, work: Work, stored: bool, own: Callable[[], Arrays]) -> Arrays:
        """The published arrays if the mode allows them, and otherwise `own()`."""
        found = self._usable(work, stored)
        if not found and self.mode in ("refresh", "extend"):
            found = self._replace(work, own())
        if not found:
            return own()
        about, arrays = found
        made, command = f"made by commit {about['commit']} ({about['hardware']})", self.command
        self.announce(
            f"These results use published runs, {made}. `{command}` trains them afresh."
            if about["code"] == work.code
            else f"**These results come from other code.** They use published runs, {made}, and "
            f"hatelib's training code has changed since. `{command}` gives the present code's."
        )
        return arrays

    def _replace(self, work: Work, arrays: Arrays) -> tuple[dict[str, Any], Arrays] | None:
        path, machine = self._path(work), str(arrays.pop("hardware"))
        about = {"run": work.title, "code": work.code, "hardware": machine}
        packed = {
            name: pack(each) if work.kind in _BULKY and name.endswith(_PROBABILITIES) else each
            for name, each in arrays.items()
        }
        # A run that has not changed keeps its bytes, so that git stores it once.
        old = _read(path)
        same = old and about.items() <= old[0].items()
        about["commit"] = old[0]["commit"] if old and same else commit()
        write_arrays(path, {**packed, "about": json.dumps(about)}, PUBLISHED_FORMAT, compress=True)
        return _read(path)


def catalogue(folder: Path) -> pd.DataFrame:
    """A row for each published run: its file, settings, commit and hardware."""
    rows = [
        {"file": path.relative_to(folder).as_posix(), **found[0]}
        for path in folder.glob("*/*.npz")
        if (found := _read(path))
    ]
    return pd.DataFrame(rows, columns=["file", "run", "commit", "code", "hardware"]).sort_values(
        ["run", "file"]
    )
