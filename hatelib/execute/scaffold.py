"""`hatelib init`: a copy of the study that runs on the installed package."""

import shutil
import sys
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.files import atomic, write_text
from hatelib.progress import notice

CONTENTS = (
    "LICENSE",
    "Makefile",
    "README.md",
    "benchmarks",
    "docs",
    "figures",
    "notebooks",
    "runs",
    "solutions",
)


def template() -> Path:
    """The study's files: inside the package when it came from a wheel, else beside it."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parent


def lay_out(directory: Path) -> None:
    """Copy the notebooks, the Makefile and the docs into a folder. Nothing is overwritten."""
    if directory.exists() and not directory.is_dir():
        raise HatelibError(f"{directory} is a file. Name a folder, new or existing.")
    source = template()
    found = [path for name in CONTENTS for path in (source / name, *(source / name).rglob("*"))]
    names = [path.relative_to(source) for path in found if path.is_file()]
    names = [name for name in names if not any(part.startswith((".", "__")) for part in name.parts)]
    kept = [
        name for name in names if (directory / name).exists() or (directory / name).is_symlink()
    ]
    for name in set(names) - set(kept):
        with atomic(directory / name) as scratch:
            shutil.copyfile(source / name, scratch)
    if not (directory / "local.mk").exists():
        write_text(
            directory / "local.mk",
            f"# The Python that has hatelib.\nHATELIB_PYTHON ?= {sys.executable}\n",
        )
    if kept:
        shown = ", ".join(map(str, kept if len(kept) <= 3 else [*kept[:3], "..."]))
        notice(f"Left {len(kept)} existing file(s) as they were: {shown}")
    notice(f"Wrote {len(names) - len(kept)} file(s). Run `jupyter lab` in {directory.resolve()}")
