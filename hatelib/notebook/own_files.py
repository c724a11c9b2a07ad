"""A results folder for each of a user's files, so that no two files share one."""

import json
import re
from pathlib import Path

from hatelib.files import write_text
from hatelib.notebook.file_digests import name_of
from hatelib.runs.identity import fingerprint

_SUFFIX = r"-[0-9a-f]{8}$"


def kind_of(data: str) -> str:
    """A dataset's name without the suffix that tells files apart.

    >>> kind_of("own-0a1b2c3d")
    'own'
    """
    return re.sub(_SUFFIX, "", data)


def claimed(folder: Path, study: str) -> str:
    """The file that `claim` recorded for a folder, or ""."""
    record = folder / f"{study}_file.txt"
    return record.read_text(encoding="utf-8") if record.exists() else ""


def _owners(folder: Path, study: str) -> set[str]:
    """The file whose results a folder holds, or a set with none if it is free."""
    if file := claimed(folder, study):
        return {file}
    # With no record, the first notebook's stamps list the file among those that it read.
    first = {"dialect": "01", "culture": "06"}[study]
    stamps = [
        stamp
        for each in folder.parent.glob(f"{folder.name}*")
        if not re.match(_SUFFIX[:-1], each.name.removeprefix(folder.name))
        for stamp in each.glob(f"stamps/{first}_*.json")
    ]
    return {name for stamp in stamps for name in json.loads(stamp.read_bytes())["files"]}


def data_name(root: Path, profile: str, data: str, study: str, file: Path) -> str:
    """The name under which a file's results go: `data` for the first file, else with a suffix."""
    name, data = name_of(file.resolve(), root.resolve()), kind_of(data)
    owners = _owners(root / "build" / f"{profile}-{data}", study)
    return data if name in owners or not owners else f"{data}-{fingerprint(name)[:8]}"


def claim(folder: Path, study: str, file: Path, root: Path) -> None:
    """Record whose results a folder holds."""
    write_text(folder / f"{study}_file.txt", name_of(file.resolve(), root.resolve()))
