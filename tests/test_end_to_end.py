"""The real notebooks, run by make from an installed wheel, with no data and no models to hand."""

import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from hatelib.data import demo
from hatelib.notebook.prose import pick
from hatelib.running.notebooks import find_notebooks

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [each.path.stem for each in find_notebooks(ROOT).values()]
pytestmark = pytest.mark.slow


def call(*command, cwd):
    kept = {
        k: v for k, v in os.environ.items() if not k.startswith(("HATELIB", "MAKE", "PYTHONPATH"))
    }
    empty = str(cwd / "empty")
    isolated = {"HF_HUB_OFFLINE": "1", "HF_HOME": empty, "HATELIB_DATA_CACHE": empty}
    isolated["JUPYTER_PATH"] = f"{sys.prefix}/share/jupyter"  # The borrowed packages' templates.
    done = subprocess.run(
        command, cwd=cwd, env=kept | isolated, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder laid out by the wheel, in an environment that borrows only the dependencies."""
    work = tmp_path_factory.mktemp("installed")
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", work, ROOT, cwd=work)
    venv.create(work / "env", symlinks=True)
    python = work / "env" / "bin" / "python"
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *work.glob("*.whl"),
        cwd=work,
    )
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": work / "env"}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    call(work / "env" / "bin" / "hatelib", "init", "{my} study", cwd=work)
    return work / "{my} study"


def add_a_winning_method(notebooks):
    """Define a method in notebook 09, make it the winner, and have 10 check that it arrives."""
    notebook = nbformat.read(path := next(notebooks.glob("09_*")), 4)
    (cell,) = (each for each in notebook.cells if "\nwinner = " in each.source)
    cell.source = "class Mine(Baseline):\n    def leniency(self): return 3.125\n" + re.sub(
        r"\nwinner = .*", "\nwinner = 'leace'; blind[winner] = Mine()", cell.source
    )
    nbformat.write(notebook, path)
    notebook = nbformat.read(path := next(notebooks.glob("10_*")), 4)
    notebook.cells[-1].source += "\nassert recommended.leniency() == 3.125"
    nbformat.write(notebook, path)


@pytest.fixture(scope="module")
def demo_run(project):
    """`make demo`, with each notebook's solutions added as its last cell."""
    for path in (project / "notebooks").glob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        solution = (project / "solutions" / f"{path.name[:2]}.py").read_text()
        notebook.cells.append(nbformat.v4.new_code_cell(solution))
        nbformat.write(notebook, path)
    add_a_winning_method(project / "notebooks")
    assert "cannot be shown" not in call("make", "demo", cwd=project)
    return project / "build" / "demo"


def test_the_demo_runs_every_notebook_and_solution_once(demo_run, project):
    for name in NOTEBOOKS:
        assert nbformat.read(demo_run / "notebooks" / f"{name}.ipynb", 4).cells[-1].outputs
    assert call("make", "demo", cwd=project).count("is up to date") == len(NOTEBOOKS)
    assert not (project / "empty").exists()


def test_the_demos_tables_have_their_fixed_shape_and_the_planted_effects(demo_run):
    dialect, mitigation, culture = (
        pd.read_csv(demo_run / "figures" / f"{name}_results.csv", dtype={"fold": str})
        for name in ("dialect", "mitigation", "culture")
    )
    columns = [
        "corpus",
        "classes",
        "sampling",
        "method",
        "fold",
        "group",
        "metric",
        "value",
        "low",
        "high",
        "n",
    ]
    assert (list(dialect), list(mitigation)) == (columns, [*columns, "needs_dialect"])
    assert list(culture) == ["dataset", "protocol", "model", "seed", "metric", "value"]
    gaps = pick(
        dialect, fold="all", group="gap", metric="toxic_fpr", classes="all", method="baseline"
    )
    gaps = gaps.set_index("sampling")
    assert gaps.loc["natural", "low"] > abs(gaps.loc["matched", "value"])
    assert set(mitigation.query("needs_dialect")["method"]) == {"group_thresholds"}
    accuracy = (
        pick(culture, metric="accuracy", protocol="annotator").groupby("model")["value"].mean()
    )
    assert accuracy["culture_mf"] > accuracy["id_logistic"] + 0.05


def test_the_site_is_linked_and_self_contained(demo_run, project):
    call("make", "site", "PROFILE=demo", cwd=project)
    pages = {path.name: path.read_text() for path in (demo_run / "site").iterdir()}
    assert len(pages) == len(NOTEBOOKS) + 1
    for page in pages.values():
        assert set(re.findall(r'href="([^"#]+)', page)) <= set(pages)
        assert not re.search(r'<script|src="http|alt=""|No description|EQUATION', page)
    assert "<math" in pages["03_xia_alternating.html"]


def test_init_overwrites_nothing(project):
    (project / "README.md").write_text("mine")
    (project / "docs" / "settings.md").unlink()
    call(project.parent / "env" / "bin" / "hatelib", "init", ".", cwd=project)
    assert (project / "README.md").read_text() == "mine"
    assert (project / "docs" / "settings.md").exists()


def test_a_made_up_founta_file_runs_through_the_notebooks(project):
    rows = demo.tweets(700)
    labels = rows["label"].map({"calm": "normal", "grumpy": "abusive", "furious": "hateful"})
    labels[labels.eq("normal") & (rows.index % 3 == 0)] = "spam"
    rows.loc[5, "raw"] = '"' + rows.loc[5, "raw"]
    (project / "my founta.csv").write_text("\n".join(rows["raw"] + "\t" + labels + "\t4"))
    quick = "PARAMS=tagger=generated epochs=1 rounds=1 strengths=1"
    call(
        "make",
        "05",
        "PROFILE=demo",
        "CORPUS=founta",
        "CORPUS_FILE=my founta.csv",
        quick,
        cwd=project,
    )
    table = pd.read_csv(
        project / "build/demo-founta-custom/figures/dialect_results.csv", dtype={"fold": str}
    )
    call(
        "make",
        "site",
        "PROFILE=demo",
        "CORPUS=founta",
        "CORPUS_FILE=my founta.csv",
        quick,
        cwd=project,
    )
    assert (project / "build/demo-founta-custom/site/05_fairness_metrics.html").exists()
    assert set(table["corpus"]) == {"founta"}
    assert {"fpr_normal", "fpr_spam", "fpr_abusive", "fpr_hateful"} <= set(table["metric"])
    assert set(pick(table, fold="all", group="all", metric="accuracy")["n"]) == {700}
