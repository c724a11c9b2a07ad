"""`make accept`, in a copy of the package with its own history and one published run."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hatelib

ASK = """
import sys
from pathlib import Path
from hatelib.debias import Baseline
from hatelib.runs.archive import Archive
from hatelib.runs.store import RunStore
from hatelib.papers.canaries import _top_layer
archive = Archive(Path("runs"), sys.argv[1], print)
_top_layer(RunStore(Path(sys.argv[2]), archive)).run(Baseline())
"""
pytestmark = [pytest.mark.slow, pytest.mark.thorough]


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def commit(folder):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*who, "commit", "-m", "Next"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)


def edit(folder, file, old, new):
    source = (path := folder / "hatelib" / file).read_text()
    assert old in source
    path.write_text(source.replace(old, new))


def test_a_refactoring_keeps_the_published_runs_and_a_change_to_a_loss_does_not(tmp_path):
    skip = shutil.ignore_patterns("__pycache__", "template")
    package = shutil.copytree(Path(hatelib.__file__).parent, tmp_path / "hatelib", ignore=skip)
    (tmp_path / ".gitignore").write_text("__pycache__")
    (package / "runs" / "accepted.json").write_text('{"canaries": {}, "code": []}')
    only_one = 'CANARIES = {"baseline": CANARIES["baseline"]}\n\n\ndef main('
    edit(tmp_path, "study/canaries.py", "def main(", only_one)
    commit(tmp_path)
    assert python(tmp_path, "-m", "hatelib", "accept")[0] == 0
    commit(tmp_path)
    assert "Trained Baseline()" in python(tmp_path, "-c", ASK, "refresh", "author")[1]

    # Move a class, reword an error, and add a setting with a default.
    (package / "debias" / "papers.py").rename(package / "debias" / "moved.py")
    for path in package.rglob("*.py"):
        path.write_text(path.read_text().replace("debias.papers", "debias.moved"))
    edit(tmp_path, "debias/trainer.py", "must be one number", "has to be one number")
    edit(tmp_path, "debias/moved.py", '= "baseline"\n', '= "baseline"\n    extra: int = 1\n')
    status, said = python(tmp_path, "-m", "hatelib", "accept")
    assert (status, "1 canaries answer as before" in said) == (0, True)
    said = python(tmp_path, "-c", ASK, "unless-stored", "reader")[1]
    assert ("use published runs" in said, "Trained" in said) == (True, False)

    edit(tmp_path, "debias/losses.py", "batch.weight * errors", "batch.weight * errors**2")
    said = python(tmp_path, "-c", ASK, "unless-stored", "reader")[1]
    assert ("use published runs" in said, "Trained" in said) == (False, True)
    accepted = (package / "runs" / "accepted.json").read_bytes()
    status, said = python(tmp_path, "-m", "hatelib", "accept")
    assert (status, "raise the version of 'top layer'" in said) == (2, True)
    assert (package / "runs" / "accepted.json").read_bytes() == accepted
