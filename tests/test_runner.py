"""The runner, on small stand-ins for the notebooks."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from hatelib import HatelibError, Workspace
from hatelib.cli import main
from hatelib.execute.notebooks import find_notebooks
from hatelib.execute.plan import make_plan
from hatelib.execute.schedule import Forecast, next_to_start, ready
from hatelib.execute.stamps import Stamp
from hatelib.workspace import data_options

ROOT = Path(__file__).parents[1]
NOTEBOOKS = {each.path.stem: each for each in find_notebooks(ROOT).values()}
METADATA = {name: nbformat.read(each.path, 4).metadata.hatelib for name, each in NOTEBOOKS.items()}
PARAMETERS = (
    'profile = "standard"\ncorpus = ""\ncorpus_file = ""\nvariant = ""\nsettings = {}\n'
    "alpha = 0.05\ncosts = [1]\ndialect_threshold = 0.0"
)
START = "import hatelib, pandas as pd\nw = hatelib.Workspace(profile, corpus, variant, settings)\n"
FIRST, SECOND = list(NOTEBOOKS)[1:3]


def write(root, name, *code, **declared):
    cells = [
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        *map(new_code_cell, (START, *code)),
    ]
    metadata = {
        "kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"},
        "hatelib": {**METADATA.get(name, {}), "models": [], **declared},
    }
    nbformat.write(
        new_notebook(cells=cells, metadata=metadata), root / "notebooks" / f"{name}.ipynb"
    )


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "{a} {0}"
    (root / "notebooks").mkdir(parents=True)
    (root / "Makefile").write_text((ROOT / "Makefile").read_text())
    for name in NOTEBOOKS:
        write(root, name)
    write(root, FIRST, "w.save('t', pd.DataFrame({'alpha': [alpha]}))")
    write(root, SECOND, "w.write_result('out', w.load('t', made_by='01'))", needs=["01"])
    monkeypatch.chdir(root)
    return root


def out(root, folder="."):
    return pd.read_csv(root / folder / "figures" / "out.csv")["alpha"].item()


def ran(capsys, *arguments):
    assert main(["run", *arguments]) == 0
    return [
        line.split()[1][:2]
        for line in capsys.readouterr().err.splitlines()
        if line.startswith("Running")
    ]


@pytest.mark.slow
def test_only_what_changed_runs_again(root, capsys):
    assert ran(capsys, "02") == ["01", "02"]
    assert ran(capsys, "02") == []
    (root / "figures" / "out.csv").unlink()
    assert ran(capsys, "02") == ["02"]
    write(root, FIRST, "w.save('t', pd.DataFrame({'alpha': [7]}))")
    assert ran(capsys, "02") == ["01", "02"]
    assert pd.read_csv(root / "figures" / "out.csv")["alpha"].item() == 7


@pytest.mark.slow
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


@pytest.mark.slow
def test_progress_from_outside_the_notebook_is_labelled_too(root, capsys):
    written = "\r  BERT:  40%|██  |\r    \rDone.\n"
    dying = "atexit.register(os.write, 2, b'Task was destroyed but it is pending!')"
    write(root, FIRST, f"import atexit, os\nos.write(2, {written.encode()!r})\n{dying}")
    assert main(["run", "01"]) == 0
    assert capsys.readouterr().err.split("\n")[1:-2] == [
        "  [01] BERT:  40%|██  |",
        "  [01] Done.",
    ]


@pytest.mark.slow
def test_notebooks_run_together_and_a_failure_stops_only_those_that_need_it(root, capsys):
    wait = "import os, time\nwhile not os.path.exists('{}'): time.sleep(0.05)\n"
    write(root, FIRST, "open('first', 'w')\n" + wait.format("other") + "1 / 0")
    write(root, "06_crehate_culture_mf", wait.format("first") + "open('other', 'w')")
    assert main(["run", "02", "05", "06", "--jobs", "2"]) == 2
    assert "ZeroDivisionError" in capsys.readouterr().err.splitlines()[-2]
    assert sorted(path.name[:2] for path in root.glob("build/standard/stamps/*")) == ["05", "06"]


@pytest.mark.slow
def test_data_options_reach_a_notebook_without_the_first_being_run(root, capsys):
    read = "from hatelib.workspace.data_options import recall\nfound = recall(w)"
    write(root, "20_mine", read, "w.write_result('out', pd.DataFrame({'alpha': [len(found)]}))")
    assert ran(capsys, "20", "--params", "dialect_threshold=0.5") == ["20"]
    assert data_options.recall(Workspace(variant="custom")) == {"dialect_threshold": 0.5}
    assert out(root, "build/standard-custom") == 1
    assert (ran(capsys, "20", "--params", "epochs=1"), out(root, "build/standard-custom")) == (
        ["20"],
        0,
    )


def test_options_given_by_hand_reach_other_notebooks_only_through_a_variant(root, capsys):
    for variant in ("", "mine"):
        data_options.remember(Workspace(variant=variant), {"dialect_threshold": 0.5, "other": 1})
        assert ("Only this notebook" in capsys.readouterr().err) == (not variant)
    assert data_options.recall(Workspace()) == {}
    assert data_options.recall(Workspace(variant="mine")) == {"dialect_threshold": 0.5}


def test_a_parameter_of_a_notebook_that_is_not_run_gets_a_notice(capsys):
    make_plan(ROOT, ["02"], {}, {"rounds": "3", "text_column": "t"})
    assert (
        capsys.readouterr().err == "rounds has no effect here. The notebooks that use it: 03, 05.\n"
    )


def test_no_notebook_starts_before_those_that_it_needs(root):
    waiting, finished = make_plan(root, [], {}, {}), []
    while waiting:
        starting = ready(waiting, [])
        assert all(set(job.notebook.needs) <= set(finished) for job in starting)
        waiting = [job for job in waiting if job not in starting]
        assert ready(waiting, starting) == []
        finished += [job.notebook.number for job in starting]
    assert (len(finished), finished[-1]) == (len(NOTEBOOKS), "00")


@pytest.mark.parametrize(("gigabytes", "most"), [(1, 1), (7, 2), (64, 2)])
def test_notebooks_run_together_only_if_they_fit_in_memory(root, gigabytes, most):
    waiting, running, together = make_plan(root, [], {}, {}), [], []
    while waiting:
        while len(running) < 2 and (job := next_to_start(waiting, running, gigabytes)):
            waiting.remove(job)
            running.append(job)
        together.append([job.notebook.gigabytes for job in running])
        running.pop(0)
    assert max(map(len, together)) == most
    assert all(sum(each) <= gigabytes for each in together if len(each) == 2)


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
    with pytest.raises(HatelibError, match="needs notebook 01, which is missing"):
        make_plan(root, ["02"], {}, {})


@pytest.mark.slow
def test_the_command_in_a_message_works_for_the_profile_and_data_in_use(root):
    (root / "my file.csv").write_text("text,label")
    choices = {"profile": "demo", "data": "own", "settings": {"epochs": 1}}
    Workspace(**choices).user_file("my file.csv")
    with pytest.raises(HatelibError) as raised:
        Workspace(**choices).load("t", made_by="01")
    (command,) = re.findall("`(.*)`", str(raised.value))
    environment = {**os.environ, "HATELIB_PYTHON": sys.executable, "MAKEFLAGS": ""}
    subprocess.run(command, shell=True, env=environment, check=True)
    assert Workspace(**choices).load("t", made_by="01")["alpha"].item() == 0.05


@pytest.mark.slow
def test_only_make_long_trains_a_long_run_and_a_notebook_may_end_for_want_of_data(root, capsys):
    ask = (
        "from hatelib.errors import NothingMore, NotTrained\nfrom hatelib.runs.naming import Work\n"
        "try: found = w.long_store.result(Work.of('long', 1, title='It'), lambda: {'alpha': [3]})\n"
        "except NotTrained: raise NothingMore('It is not trained.')"
    )
    publish = "w.write_result('out', pd.DataFrame({'alpha': found['alpha']}))"
    write(root, "20_mine", ask, publish, long_minutes=1)
    for path in root.glob("notebooks/[01]*"):
        path.unlink()
    assert ran(capsys) == ["20"]
    cells = nbformat.read(root / "notebooks" / "20_mine.ipynb", 4).cells
    assert [each.text for cell in cells for each in cell.outputs] == [
        "The notebook ends here. It is not trained."
    ]
    assert (ran(capsys, "--long"), out(root)) == (["20"], 3)


def test_restoring_returns_to_the_release_over_a_students_commits_and_keeps_theirs(root):
    def commit():
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init"], ["add", "."], [*who, "commit", "-m", "Next"]):
            subprocess.run(["git", *command], check=True, capture_output=True)

    def make(target, folder):
        command = ["make", target, f"HATELIB_PYTHON={sys.executable}"]
        subprocess.run(command, cwd=folder, env={**os.environ, "MAKEFLAGS": ""}, check=True)

    (root / "notebooks" / "Makefile").write_text((ROOT / "notebooks" / "Makefile").read_text())
    for folder in ("figures", "runs"):
        (root / folder).mkdir()
        (root / folder / "a.csv").write_text("ours")
    commit()
    make("release", root)
    notebook = root / "notebooks" / f"{FIRST}.ipynb"
    original = notebook.read_bytes()
    notebook.write_text("a failed run")
    (root / "figures" / "a.csv").unlink()
    (root / "notebooks" / "mine.py").write_text("mine")
    commit()
    make("restore", root / "notebooks")
    assert (notebook.read_bytes(), (root / "figures" / "a.csv").read_text()) == (original, "ours")
    assert [each.read_text() for each in root.glob("build/before-restore/*/*/*")] == [
        "a failed run"
    ]
    assert (root / "notebooks" / "mine.py").exists()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (new_output("display_data", {"text/plain": "profile: demo · data: generated"}), "demo"),
        (new_output("error", ename="KeyError", evalue="", traceback=[]), "an error"),
    ],
)
def test_the_site_refuses_another_profile_or_a_failed_run(root, capsys, output, message):
    notebook = nbformat.read(path := root / "notebooks" / f"{FIRST}.ipynb", 4)
    notebook.cells[-1].outputs = [output]
    nbformat.write(notebook, path)
    assert main(["site"]) == 2
    assert re.search(f"{FIRST}.*{message}.*`make restore`", capsys.readouterr().err)


def test_a_corpus_runs_the_dialect_study_in_its_own_folder(root):
    jobs = make_plan(root, [], {"corpus": "tweeteval"}, {"costs": "2,3.5", "epochs": "1"})
    assert {job.notebook.number for job in jobs} == {
        each.number for each in NOTEBOOKS.values() if each.study != "culture"
    }
    assert {job.workspace.name for job in jobs} == {"standard-tweeteval-custom"}
    assert (jobs[0].parameters["costs"], jobs[0].parameters["settings"]) == (
        [2, 3.5],
        {"epochs": 1},
    )


def test_a_published_table_is_safe_in_a_spreadsheet_and_reads_back_whole(root):
    table = pd.DataFrame({"result": ["+0.8 points", "=1+1", "'tis"], "value": [1, -2, 3]})
    Workspace().write_result("t", table)
    assert "'=1+1" in (root / "figures" / "t.csv").read_text()
    pd.testing.assert_frame_equal(Workspace().read_result("t"), table)


@pytest.mark.slow
def test_a_students_notebook_runs_and_notices_its_modules_and_files(root, capsys):
    (root / "notebooks" / "mine.py").write_text("FACTOR = 2")
    (root / "extra.txt").write_text("1")
    table = "w.load('t', made_by='01') * mine.FACTOR + float(open('../extra.txt').read())"
    write(root, "20_mine", "import mine", f"w.write_result('out', {table})", needs=["01"])
    assert (ran(capsys, "20"), out(root)) == (["01", "20"], 1.1)
    assert ran(capsys, "20_mine") == []
    (root / "notebooks" / "mine.py").write_text("FACTOR = 20")
    assert (ran(capsys, "20"), out(root)) == (["20"], 2)
    (root / "extra.txt").write_text("2")
    assert (ran(capsys, "20"), out(root)) == (["20"], 3)


@pytest.mark.slow
def test_run_all_makes_what_is_missing_or_out_of_date_and_leaves_the_notebooks_alone(root):
    write(root, SECOND, "w.save('u', w.load('t', made_by='01'))", needs=["01"])
    write(root, "20_mine", "w.write_result('out', w.load('u', made_by='02'))")

    def run_all():
        before = [path.read_bytes() for path in sorted(root.glob("notebooks/*"))]
        command = [sys.executable, "-m", "papermill", "20_mine.ipynb", os.devnull]
        subprocess.run(command, cwd=root / "notebooks", check=True, capture_output=True)
        assert [path.read_bytes() for path in sorted(root.glob("notebooks/*"))] == before
        return out(root)

    assert run_all() == 0.05
    write(root, FIRST, "w.save('t', pd.DataFrame({'alpha': [7]}))")
    assert run_all() == 7
    # An edited copy of a notebook saves under the same name, but its table is not taken for it.
    write(root, f"{SECOND}-Copy1", "w.save('u', pd.DataFrame({'alpha': [-1]}))")
    by_hand = [sys.executable, "-m", "papermill", f"{SECOND}-Copy1.ipynb", os.devnull]
    subprocess.run(by_hand, cwd=root / "notebooks", check=True, capture_output=True)
    assert run_all() == 7


def test_a_script_is_told_that_a_table_is_out_of_date(root, capsys):
    Workspace().save("t", pd.DataFrame({"a": [1]}), mine=1)
    assert Workspace().load("t", made_by="01").attrs == {"format": 1, "mine": 1}
    assert capsys.readouterr().err == ""
    write(root, FIRST, "edited = True")
    Workspace().load("t", made_by="01")
    assert f"out of date: notebooks/{FIRST}.ipynb has changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"need": ["01"]}, "may hold only study, needs"),
        ({"study": "music"}, "must be one of dialect"),
        ({"needs": ["20"]}, "wait for each other"),
    ],
)
def test_bad_metadata_is_named(root, declared, message):
    write(root, "20_mine", **declared)
    with pytest.raises(HatelibError, match=message):
        make_plan(root, [], {}, {})


def test_two_files_never_share_a_folder(root):
    def folder(file):
        (path := root / file).parent.mkdir(exist_ok=True)
        path.touch()
        (job,) = make_plan(root, ["01"], {"corpus_file": str(path)}, {})
        Workspace(data=job.parameters["corpus"]).user_file(file)
        assert job.workspace.data == "own"
        return job.workspace.name

    names = [folder(each) for each in ("a/my.csv", "b/my.csv", "c.csv") * 2]
    assert (names[0], names[:3], len(set(names))) == ("standard-own", names[3:], 3)
    with pytest.raises(HatelibError, match=f'set corpus = "{names[1].removeprefix("standard-")}"'):
        Workspace(data="own").user_file("b/my.csv")


@pytest.mark.slow
@pytest.mark.parametrize("cells", [["import sys; sys.exit(0)", "1"], ["import sys; sys.exit()"]])
def test_a_notebook_that_ends_early_is_not_up_to_date(root, capsys, cells):
    write(root, FIRST, *cells)
    assert main(["run", "01"]) == 2
    assert "ended early" in capsys.readouterr().err
    assert not (root / "build/standard/stamps").exists()


@pytest.mark.slow
def test_terminating_make_stops_its_kernels(root):
    write(root, FIRST, "import os, time\nos.symlink(str(os.getpid()), '../pid')\ntime.sleep(600)")
    make = subprocess.Popen(["make", "01", f"HATELIB_PYTHON={sys.executable}"])
    while not (root / "pid").is_symlink():
        assert make.poll() is None
        time.sleep(0.05)
    kernel = psutil.Process(int(os.readlink(root / "pid")))
    make.send_signal(signal.SIGTERM)
    assert make.wait(60) != 0
    assert not kernel.is_running() or kernel.status() == psutil.STATUS_ZOMBIE


def test_a_notebook_is_expected_to_train_unless_it_has_run_with_these_parameters(root):
    def stamp(**overrides):
        (job,) = make_plan(root, ["01"], {"variant": "mine"}, overrides)
        return Stamp(job, nbformat.read(job.notebook.path, 4), "ignore")

    (module := root / "mine.py").write_text("X = 1")
    Workspace().store.folder.mkdir(parents=True, exist_ok=True)
    assert not stamp().has_trained()
    stamp().write([module], time.time() + 1, {})
    write(root, FIRST, "a_new_cell = 1")
    assert (stamp().is_fresh(), stamp().has_trained()) == (False, True)
    assert not stamp(alpha="0.2").has_trained()
    module.write_text("X = 2")
    assert not stamp().has_trained()


def test_the_time_left_follows_the_pace_so_far(root, monkeypatch):
    for name in list(NOTEBOOKS)[1:4]:
        write(root, name, minutes=9)
    first, *rest = jobs = make_plan(root, ["01", "02", "03"], {}, {})
    forecast, clock = Forecast(jobs, 1, training=["01", "02", "03"]), [0]
    monkeypatch.setattr("hatelib.execute.schedule.time.monotonic", lambda: clock[0])
    assert forecast.report(jobs, []) == "Progress: 0 of 3 notebooks done, about 27 min left."
    forecast.start(first)
    clock[0] = 19 * 60
    forecast.finish(first)
    assert forecast.report(rest, []) == "Progress: 1 of 3 notebooks done, about 36 min left."
    reading = Forecast(jobs, 1, training=[])
    assert reading.report(jobs, []) == "Progress: 0 of 3 notebooks done, about 2 min left."
