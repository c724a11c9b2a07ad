"""Finishing `make runs`, and comparing a fresh `make all` with what it published."""

from collections.abc import Collection
from pathlib import Path

from hatelib.files import read_csv, to_csv, write_text
from hatelib.papers.headlines import compare, headlines
from hatelib.progress import notice
from hatelib.runs.published import catalogue
from hatelib.workspace import Workspace


def write_index(workspace: Workspace) -> None:
    """List the published runs in runs/index.csv."""
    folder = workspace.root / "runs"
    listed = catalogue(folder)
    write_text(folder / "index.csv", to_csv(listed))
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    notice(f"runs/ holds {len(listed)} runs, in {size / 1e6:.1f} MB. Commit it with the figures.")


def finish_publishing(workspace: Workspace, used: Collection[Path]) -> None:
    """Delete the standard runs that no notebook `used`, and describe the rest.

    Long runs are a folder deeper, and only a person deletes one.
    """
    folder = workspace.root / "runs"
    for path in set(folder.glob("*/*.npz")) - set(used):
        path.unlink()
    write_text(folder / "headlines.csv", to_csv(headlines(workspace)))
    write_index(workspace)


def report_distance(workspace: Workspace) -> None:
    """Say how far the headline figures in figures/ are from the published ones."""
    if (path := workspace.root / "runs" / "headlines.csv").exists():
        notice(compare(headlines(workspace), read_csv(path)))
