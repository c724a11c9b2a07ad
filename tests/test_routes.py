"""Getting in with no make: from a git address, and on a stand-in for Colab."""

import os
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]


def colab_cell(path):
    return next(cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code").source


def test_every_notebook_starts_with_one_cell_that_does_nothing_off_colab(tmp_path, monkeypatch):
    cell = colab_cell(ROOT / "assignment" / "homework.ipynb")
    assert {colab_cell(path) for path in ROOT.glob("notebooks/[0-9]*.ipynb")} == {cell}
    monkeypatch.chdir(tmp_path)
    exec(cell, names := {})
    assert (set(names), Path.cwd()) == ({"__builtins__", "sys"}, tmp_path)
    monkeypatch.setitem(sys.modules, "google.colab", None)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(SystemExit, match="Fill in `source`"):
        exec(cell, {})


@pytest.mark.thorough
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a clone")
def test_the_cell_installs_the_last_commit_and_a_notebook_runs_with_no_make(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "env"}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    # pip reads this "0" as --no-build-isolation.
    offline = {"PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **offline}

    def python(*arguments, cwd=tmp_path):
        command = [tmp_path / "env" / "bin" / "python", *arguments]
        return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)

    cell = colab_cell(ROOT / "notebooks" / "01_data_and_dialect.ipynb")
    cell = cell.replace('source = ""', f'source = "git+{ROOT.as_uri()}"')
    on_colab = f"import sys; sys.modules['google.colab'] = None\n{cell}\n"
    assert "Restart session" in python("-c", on_colab).stderr
    where = "import hatelib; print(hatelib.__file__, hatelib.Workspace().root, sep='\\n')"
    package, study = map(Path, python("-c", on_colab + where).stdout.splitlines())
    assert (package.parents[1], study) == (packages, tmp_path / "hatelib-study")

    variables["PATH"] = ""
    ran = python("-m", "hatelib", "run", "01", "--profile=demo", cwd=study)
    assert ran.returncode == 0, ran.stderr
    (study / "notebooks" / "02_baseline.ipynb").write_text("spoilt")
    restored = python("-m", "hatelib", "restore", "02", cwd=study)
    assert "Restored notebooks/02_baseline.ipynb" in restored.stderr
