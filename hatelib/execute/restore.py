"""`make restore`: the notebooks and results as they were handed out, with nothing thrown away."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.execute.scaffold import template
from hatelib.files import atomic, sha256_if_there
from hatelib.progress import notice

_RESTORED = ("notebooks", "figures", "runs")


def _released(root: Path, scratch: Path) -> bool:
    """Lay out the released folders in `scratch`, if the project's git history has them.

    The file `.release` names each folder's contents as git does, so no later commit can change
    what they are. `make release` writes it.
    """
    if not ((root / ".git").exists() and (root / ".release").exists() and shutil.which("git")):
        return False
    for folder, tree in zip(_RESTORED, (root / ".release").read_text().split(), strict=False):
        archive = scratch / f"{folder}.tar"
        command = ["git", "archive", f"--output={archive}", f"--prefix={folder}/", tree]
        if subprocess.run(command, cwd=root, capture_output=True, check=False).returncode:
            return False
        shutil.unpack_archive(archive, scratch, filter="data")
    return True


def _originals(root: Path, scratch: Path) -> Path:
    """A folder with the files of the release: from git, or else from the installed package."""
    if _released(root, scratch):
        return scratch
    if template().resolve() == root.resolve():
        raise HatelibError(
            "This folder has no git history that holds the release, so it has no first copy to go "
            "back to. Download the study again. `make figures` also makes the outputs and "
            "figures again."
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
    if any(name.suffix == ".ipynb" for name in names):
        notice("In JupyterLab, reload each open notebook from disk, or it will save over them.")
