"""`make restore`: the notebooks and results as they were handed out, with nothing thrown away."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.files import atomic, sha256_if_there
from hatelib.progress import notice
from hatelib.workflow.scaffold import template

_RESTORED = ("notebooks", "figures", "runs")


def _originals(root: Path, scratch: Path) -> Path:
    """A folder with the files of the last commit or, outside a clone, of the installed package."""
    if (root / ".git").exists() and shutil.which("git"):
        archive = scratch / "head.tar"
        command = ["git", "archive", f"--output={archive}", "HEAD", *_RESTORED]
        if not subprocess.run(command, cwd=root, capture_output=True, check=False).returncode:
            shutil.unpack_archive(archive, scratch, filter="data")
            return scratch
    if template().resolve() == root.resolve():
        raise HatelibError(
            "This folder is not a git clone, so it has no first copy to go back to. Download the "
            "study again. `make figures` also makes the outputs and figures again."
        )
    return template()


def restore(root: Path) -> None:
    """Put back each file that differs, and keep the present one under build/."""
    kept = root / "build" / "before-restore" / time.strftime("%Y-%m-%d-%H%M%S")
    with tempfile.TemporaryDirectory() as scratch:
        source = _originals(root, Path(scratch))
        names = [
            path.relative_to(source)
            for folder in _RESTORED
            for path in (source / folder).rglob("*")
            if path.is_file()
            and sha256_if_there(path) != sha256_if_there(root / path.relative_to(source))
        ]
        for name in names:
            for origin, target in ((root / name, kept / name), (source / name, root / name)):
                if origin.exists():
                    with atomic(target) as written:
                        shutil.copyfile(origin, written)
    where = f" Yours are in {kept.relative_to(root)}." if kept.exists() else ""
    notice(f"Restored {len(names)} file(s).{where}")
