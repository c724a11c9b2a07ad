"""Where the public data files come from: the cache, then a mirror, then their URL."""

import os
from pathlib import Path

import pooch

from hatelib.errors import HatelibError

REGISTRY = Path(__file__).with_name("sources.txt")


def cache() -> Path:
    """Where downloads go."""
    if folder := os.environ.get("HATELIB_DATA_CACHE"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hatelib"


def _downloads() -> pooch.Pooch:
    downloads = pooch.Pooch(cache(), base_url="")
    downloads.load_registry(REGISTRY)
    return downloads


def find(name: str) -> Path | None:
    """The checked local copy of a file such as `davidson/labeled_data.csv`, if there is one."""
    downloads, mirror = _downloads(), os.environ.get("HATELIB_DATA_MIRROR")
    for folder in [cache(), *([Path(mirror).expanduser()] if mirror else [])]:
        if (path := folder / name).is_file():
            if pooch.file_hash(str(path)) != downloads.registry[name]:
                raise HatelibError(
                    f"{path} has the wrong checksum. Delete it, or replace it with "
                    f"{downloads.get_url(name)}."
                )
            return path
    return None


def fetch(name: str) -> Path:
    """The checked local copy of a file, downloaded into the cache if there is none."""
    if found := find(name):
        return found
    downloads = _downloads()
    try:
        return Path(downloads.fetch(name, downloader=pooch.HTTPDownloader(timeout=(5, 30))))
    except (OSError, ValueError) as error:
        reason = type(error).__name__ if isinstance(error, OSError) else "it had the wrong checksum"
        raise HatelibError(
            f"{name} is not on this machine and could not be downloaded ({reason}). Save "
            f"{downloads.get_url(name)} as {cache() / name}, or set HATELIB_DATA_MIRROR to a "
            f"folder that holds {name}. `make demo` needs no data and no network."
        ) from None
