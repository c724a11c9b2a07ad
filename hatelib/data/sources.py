"""Where the public data files come from: the cache, then a mirror, then their URL."""

import csv
import os
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.files import atomic, sha256
from hatelib.progress import notice


def _registry() -> dict[str, dict[str, str]]:
    with Path(__file__).with_name("sources.csv").open(encoding="utf-8") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def cache() -> Path:
    """Where downloads go."""
    if folder := os.environ.get("HATELIB_DATA_CACHE"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hatelib"


def find(name: str) -> Path | None:
    """The checked local copy of a file such as `davidson/labeled_data.csv`, if there is one."""
    expected = _registry()[name]["sha256"]
    mirror = os.environ.get("HATELIB_DATA_MIRROR")
    for folder in [cache(), *([Path(mirror).expanduser()] if mirror else [])]:
        path = folder / name
        if path.is_file():
            if (actual := sha256(path)) != expected:
                raise HatelibError(
                    f"{path} has the wrong checksum: its SHA-256 is {actual}, not {expected}. "
                    f"Delete it, or replace it with {_registry()[name]['url']}."
                )
            return path
    return None


def fetch(name: str) -> Path:
    """The checked local copy of a file, downloaded into the cache if there is none."""
    if found := find(name):
        return found
    import pooch

    source, path = _registry()[name], cache() / name
    notice(f"Downloading {name} ({int(source['bytes']) / 1e6:.1f} MB).")
    try:
        with atomic(path) as scratch:
            pooch.HTTPDownloader(timeout=(5, 30))(source["url"], str(scratch), None)
            if sha256(scratch) != source["sha256"]:
                raise HatelibError(
                    f"The download of {source['url']} has the wrong checksum, so it was discarded. "
                    f"A proxy may have changed it. Put the original file at {path}."
                )
    except OSError as error:
        raise HatelibError(
            f"{name} is not on this machine and could not be downloaded ({type(error).__name__}). "
            f"Save {source['url']} as {path}, or set HATELIB_DATA_MIRROR to a folder that holds "
            f"{name}. `make demo` needs no data and no network."
        ) from None
    return path
