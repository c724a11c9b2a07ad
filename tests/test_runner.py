"""The runner, on small stand-ins for the notebooks."""

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from hatelib import HatelibError, Workspace
from hatelib.cli import main
from hatelib.running.plan import NOTEBOOKS, make_plan, ready

PARAMETERS = (
    'profile = "standard"\ncorpus = ""\nvariant = ""\nsettings = {}\nalpha = 0.05\ncosts = [1]'
)
START = "import hatelib, pandas as pd\nw = hatelib.Workspace(profile, corpus, variant, settings)\n"
FIRST, SECOND = list(NOTEBOOKS)[:2]


def write(root, name, code):
    cells = [
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_code_cell(START + code),
    ]
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(
        new_notebook(cells=cells, metadata={"kernelspec": kernel}),
        root / "notebooks" / f"{name}.ipynb",
    )


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "Makefile").touch()
    for name in NOTEBOOKS:
        write(tmp_path, name, "")
    write(tmp_path, FIRST, "w.save('t', pd.DataFrame({'alpha': [alpha]}))")
    write(tmp_path, SECOND, "w.publish('out', w.load('t', made_by='01'))")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def ran(capsys, *arguments):
    assert main(["run", *arguments]) == 0
    return [
        line.split()[1][:2]
        for line in capsys.readouterr().err.splitlines()
        if line.startswith("Running")
    ]


def test_only_what_changed_runs_again(root, capsys):
    assert ran(capsys, "02") == ["01", "02"]
    assert ran(capsys, "02") == []
    (root / "figures" / "out.csv").unlink()
    assert ran(capsys, "02") == ["02"]
    write(root, FIRST, "w.save('t', pd.DataFrame({'alpha': [7]}))")
    assert ran(capsys, "02") == ["01", "02"]
    assert pd.read_csv(root / "figures" / "out.csv")["alpha"].item() == 7


def test_overrides_leave_the_committed_files_alone(root, capsys):
    before = (root / "notebooks" / f"{SECOND}.ipynb").read_bytes()
    ran(capsys, "02", "--params", "alpha=0.2")
    assert pd.read_csv(root / "build/standard-custom/figures/out.csv")["alpha"].item() == 0.2
    assert (root / "notebooks" / f"{SECOND}.ipynb").read_bytes() == before
    assert not (root / "figures").exists()


def test_a_failed_notebook_is_not_overwritten(root, capsys):
    write(root, FIRST, "1 / 0")
    before = (root / "notebooks" / f"{FIRST}.ipynb").read_bytes()
    assert main(["run", "01"]) == 2
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert (root / "notebooks" / f"{FIRST}.ipynb").read_bytes() == before
    assert (root / "build/standard/failed" / f"{FIRST}.ipynb").exists()


def test_progress_from_outside_the_notebook_is_labelled_too(root, capsys):
    written = "\r  BERT:  40%|██  |\r    \rTask was destroyed but it is pending!\nDone.\n"
    write(root, FIRST, f"import os\nos.write(2, {written.encode()!r})")
    assert main(["run", "01"]) == 0
    assert capsys.readouterr().err.split("\n")[1:-2] == [
        "  [01] BERT:  40%|██  |",
        "  [01] Done.",
    ]


def test_independent_notebooks_run_together_and_a_failure_stops_both(root, capsys):
    other = "06_crehate_culture_mf"
    wait = "import os, time\nwhile not os.path.exists('{}'): time.sleep(0.05)\n"
    write(root, FIRST, "open('first', 'w')\n" + wait.format("other") + "1 / 0")
    write(root, other, wait.format("first") + "open('other', 'w')\n" + wait.format("never"))
    assert main(["run", "01", "06", "--jobs", "2"]) == 2
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert not (root / "build/standard/stamps").exists()


def test_no_notebook_starts_before_those_that_it_needs(root):
    waiting, finished = make_plan(root, [], {}, {}), []
    while waiting:
        starting = ready(waiting, [])
        assert all(set(NOTEBOOKS[job.source.stem][1]) <= set(finished) for job in starting)
        waiting = [job for job in waiting if job not in starting]
        assert ready(waiting, starting) == []
        finished += [job.number for job in starting]
    assert (len(finished), finished[-1]) == (len(NOTEBOOKS), "00")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--params", "alpah=1"], "Unknown parameter 'alpah'. Did you mean alpha?"),
        (["--params", "alpha=big"], "takes a value like 0.05"),
        (["--params", "epochs=0"], "epochs must be a whole number"),
        (["--params", "alpha"], "name=value"),
        (["--profile", "quick"], "no profile 'quick'"),
        (["--corpus", "../up"], "letters and digits"),
        (["42"], "no notebook '42'"),
    ],
)
def test_bad_commands_stop_before_any_work(root, capsys, arguments, message):
    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (root / "build").exists()


def test_a_missing_upstream_notebook_is_named(root):
    with pytest.raises(HatelibError, match=r"notebook 01 has not been run.*make 01"):
        Workspace().load("t", made_by="01")
    (root / "notebooks" / f"{FIRST}.ipynb").unlink()
    with pytest.raises(HatelibError, match=f"{FIRST}.ipynb is missing"):
        make_plan(root, ["05"], {}, {})


def test_a_corpus_runs_the_dialect_study_in_its_own_folder(root):
    jobs = make_plan(root, [], {"corpus": "tweeteval"}, {"costs": "2,3.5", "epochs": "1"})
    assert [job.number for job in jobs] == ["01", "02", "03", "04", "05", "09", "10", "00"]
    assert {job.workspace.name for job in jobs} == {"standard-tweeteval-custom"}
    assert (jobs[0].parameters["costs"], jobs[0].parameters["settings"]) == (
        [2, 3.5],
        {"epochs": 1},
    )


def test_a_published_table_is_safe_in_a_spreadsheet_and_reads_back_whole(root):
    table = pd.DataFrame({"result": ["+0.8 points", "=1+1", "'tis"], "value": [1, -2, 3]})
    Workspace().publish("t", table)
    assert "'=1+1" in (root / "figures" / "t.csv").read_text()
    pd.testing.assert_frame_equal(Workspace().published("t"), table)
