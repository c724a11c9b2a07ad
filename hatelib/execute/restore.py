"""`make restore`: the notebooks and results as they were handed out, with nothing thrown away."""

import filecmp
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.execute.scaffold import template
from hatelib.files import atomic
from hatelib.progress import notice

_RESTORED = ("notebooks", "figures", "runs")
# What was last pulled, so that a student's own commits do not count. Failing that, the last commit.
_HANDED_OUT = ("@{upstream}", "origin/HEAD", "HEAD")


def _originals(root: Path, scratch: Path) -> Path:
    """A folder with the files as they came: from a teacher, git or the installed package."""
    if (handed_out := root / "handed-out.zip").exists():  # The others may hold the solutions.
        shutil.unpack_archive(handed_out, scratch)
        return scratch
    if template().resolve() != root.resolve() and not (root / ".git").exists():
        return template()
    archive = scratch / "originals.tar"
    for commit in _HANDED_OUT if shutil.which("git") else ():
        command = ["git", "archive", f"--output={archive}", commit, *_RESTORED]
        if not subprocess.run(command, cwd=root, capture_output=True, check=False).returncode:
            shutil.unpack_archive(archive, scratch, filter="data")
            return scratch
    raise HatelibError(
        "This folder has no git history, so it has no first copy to go back to. Download the "
        "study again. `make figures` also makes the outputs and figures again."
    )


def _files(source: Path, notebooks: Sequence[str]) -> list[Path]:
    """Some notebooks and their figures or, if none is named, all that is restored."""
    if not notebooks:
        return [path for folder in _RESTORED for path in (source / folder).rglob("*")]
    found = []
    for name in notebooks:
        if not (named := list(source.glob(f"notebooks/{Path(name).stem}*.ipynb"))):
            raise HatelibError(f"There is no notebook {name!r}. Give its number, such as 03.")
        for path in named:
            found += [path, *source.glob(f"figures/{path.name[:2]}_*")]
    return found


def restore(root: Path, notebooks: Sequence[str] = ()) -> None:
    """Put back each file that differs, and keep the present one under build/."""
    kept = root / "build" / "before-restore" / time.strftime("%Y-%m-%d-%H%M%S")
    with tempfile.TemporaryDirectory() as scratch:
        source = _originals(root, Path(scratch))
        files = [path.relative_to(source) for path in _files(source, notebooks) if path.is_file()]
        _, changed, missing = filecmp.cmpfiles(source, root, files, shallow=False)
        names = sorted(map(Path, [*changed, *missing]))
        for name in names:
            for origin, target in ((root / name, kept / name), (source / name, root / name)):
                if origin.exists():
                    with atomic(target) as written:
                        shutil.copyfile(origin, written)
            notice(f"Restored {name}.")
    if not names:
        notice("Nothing had changed.")
    if kept.exists():
        notice(f"Your versions are in {kept.relative_to(root)}.")
    if any(name.suffix == ".ipynb" for name in names):
        notice("In JupyterLab, reload each open notebook from disk, or it will save over them.")
