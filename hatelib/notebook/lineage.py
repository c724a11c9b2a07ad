"""What a table between notebooks was made from, and making it again when any of that changes."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.files import sha256_if_there
from hatelib.notebook.remarks import in_notebook
from hatelib.progress import notice
from hatelib.runs import package
from hatelib.runs.identity import fingerprint, is_library

# The runner sets these: the options that it was given, and the notebooks that are being run.
OPTIONS, MAKING = "HATELIB_OPTIONS", "HATELIB_MAKING"
Digests = dict[str, str | None]


def options(choices: Mapping[str, str]) -> list[str]:
    """The options of `hatelib run` for some choices of profile, data, variant and params."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in choices.items() if value]


def choices() -> dict[str, str]:
    """The choices that the runner was given, if it is running this notebook."""
    pairs = (each.partition("=") for each in json.loads(os.environ.get(OPTIONS) or "[]"))
    return {name.removeprefix("--").replace("-", "_"): value for name, _, value in pairs}


def imported_files() -> set[Path]:
    """The files of the imported modules that are hatelib's or the user's."""
    files = (
        vars(module).get("__file__")
        for name, module in sys.modules.copy().items()
        if module and (package.is_ours(name) or not is_library(name))
    )
    return {Path(file).absolute() for file in files if isinstance(file, str)}


def _digest(path: Path) -> str | None:
    if path.suffix != ".ipynb" or not path.is_file():
        return sha256_if_there(path)
    try:  # Running a notebook changes its outputs, which are no input to anything.
        cells = json.loads(path.read_bytes())["cells"]
        return fingerprint(["".join(c["source"]) for c in cells if c["cell_type"] == "code"])
    except (ValueError, LookupError):
        return None


def name_of(path: Path, root: Path) -> str:
    """A path from the project's root if it is inside it, so that the project can be moved."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def digests(paths: Iterable[Path], root: Path) -> Digests:
    """A hash of each file, or of its code if it is a notebook, and None if it is missing."""
    return {name_of(path, root): _digest(path) for path in sorted(paths)}


def changed(recorded: Mapping[str, str | None], root: Path) -> str:
    """The first of some files that is no longer as `digests` found it, or ""."""
    return next((name for name, old in recorded.items() if _digest(root / name) != old), "")


def can_make(number: str) -> bool:
    """Whether we are in a notebook, and not in one that notebook `number` is waiting for."""
    return in_notebook() and number not in os.environ.get(MAKING, "").split()


def make(number: str, options: Sequence[str], root: Path) -> None:
    """Run one notebook for its tables. Its own file, which may be open, is left alone."""
    command = [sys.executable, "-m", "hatelib", "run", number, "--for-tables", *options]
    lines = []
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            lines.append(line.rstrip())
            notice(lines[-1])
    if process.returncode:
        reason = "\n".join(lines).rpartition("hatelib: ")[2]
        raise HatelibError(f"This notebook needs the tables of notebook {number}. {reason}")
