"""`make assignment` and `make marks`, on made-up tables."""

import importlib
import itertools
import json
import os
import zipfile
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, precision_score, roc_curve

from hatelib.cli import main
from hatelib.display import exercises

ROOT = Path(__file__).parents[1]
OTTER = ROOT / "build" / "marking"
QUESTIONS = [f"question_{number}" for number in range(1, 8)]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scripts():
    """build_copies.py and mark.py, with otter-grader where make installs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(OTTER)
        patch.syspath_prepend(ROOT / "assignment")
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, [OTTER, ROOT])))
        pytest.importorskip("otter", reason="`make test` installs otter-grader")
        yield importlib.import_module("build_copies"), importlib.import_module("mark")


@pytest.fixture(scope="module")
def tables():
    rng, n = np.random.default_rng(0), 3000
    is_aae = rng.random(n) < 0.5
    toxic = rng.random(n) < 0.5 + 0.3 * is_aae
    noise = rng.random((3, n))
    rows = {
        "dialect": np.where(is_aae, "AAE", "WAE"),
        "toxic": toxic,
        "adversary": 0.3 * is_aae + 0.7 * noise[0],
        "score": 0.3 * toxic + 0.1 * is_aae + 0.6 * noise[1],
        "reweighed": 0.3 * toxic + 0.7 * noise[2],
    }
    votes = {"post": rng.integers(80, size=600), "hate": rng.random(600) < 0.3}
    return {"rows": pd.DataFrame(rows), "votes": pd.DataFrame(votes)}


@pytest.fixture(scope="module")
def copies(scripts, tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assignment")
    scripts[0].build(folder, "a secret of mine", tables)
    return folder / "student", folder / "teacher"


def test_the_solutions_agree_with_scikit_learn_and_with_brute_force(scripts, tables):
    rows, votes = tables["rows"], tables["votes"]
    answers = scripts[0].solve(tables)
    adversary = balanced_accuracy_score(rows["dialect"] == "AAE", rows["adversary"] >= 0.5)
    pairs = [a == b for _, v in votes.groupby("post") for a, b in itertools.combinations(v.hate, 2)]
    rare = np.where(rows["toxic"], 0.02 / rows["toxic"].sum(), 0.98 / (~rows["toxic"]).sum())
    precision = precision_score(rows["toxic"], rows["score"] >= 0.5, sample_weight=rare)
    _, recall, thresholds = roc_curve(rows["toxic"], rows["score"], drop_intermediate=False)
    flagged = rows.query("dialect == 'AAE' and not toxic")["score"] >= thresholds[recall >= 0.9][0]
    ours = [*(answers[f"question_{n}"] for n in (3, 5, 7)), answers["question_6"][0]]
    assert ours == pytest.approx([adversary, np.mean(pairs), precision, flagged.mean()])


def test_another_seed_has_other_answers(scripts, tables):
    build = scripts[0]
    mine, again, other = (build.samples_for(seed, tables)[0] for seed in ("mine", "mine", "other"))
    assert build.solve(mine) == build.solve(again)
    keys = build.keys_of(mine)
    assert not any(exercises.fits(each, keys[name]) for name, each in build.solve(other).items())


def test_a_students_copy_holds_no_solution_and_no_secret(copies):
    student, _ = copies
    assert not {".git", "solutions", "assignment", "tests"} & {p.name for p in student.rglob("*")}
    with zipfile.ZipFile(student / "handed-out.zip") as archive:
        texts = [archive.read(name).decode() for name in archive.namelist() if ".ipynb" in name]
    readable = (".ipynb", ".json", ".py", ".md", ".txt", ".toml")
    texts += [p.read_text(encoding="utf-8") for p in student.rglob("*") if p.suffix in readable]
    secret = ["a secret of mine", "<summary>Solution 1", "assert_right", "Click a solution"]
    secret += ["is_right.groupby", "yes * (yes - 1)"]
    secret += [path.read_text(encoding="utf-8")[3:40] for path in ROOT.glob("solutions/*.py")]
    everything = "\n".join(texts)
    assert [each for each in secret if each in everything] == []


def test_a_student_can_check_answers_and_restore_a_chapter(copies, monkeypatch, capsys):
    student, said = copies[0], []
    monkeypatch.chdir(student / "notebooks")
    monkeypatch.setattr(exercises, "say", said.append)
    shares = pd.read_csv("homework_rows.csv").groupby("dialect")["toxic"].mean()
    exercises.check("question_1", f"{shares['AAE']:.1%} and {shares['WAE']:.1%}")
    exercises.check("question_1", [0.5, 0.5])
    exercises.check("04_2", 24)
    exercises.check("04_1", 0.5)  # Its solution trains a model.
    starts = ["✓ **Right", "✗ **Not yet", "✓ **Right", "There is no answer"]
    assert list(map(str.startswith, said, starts)) == [True] * 4

    handed_out = (chapter := Path("02_baseline.ipynb")).read_bytes()
    chapter.write_text("spoilt")
    assert main(["restore", "02"]) == 0
    assert chapter.read_bytes() == handed_out
    assert "Restored notebooks/02_baseline.ipynb" in capsys.readouterr().err


def submit(path, notebook, *cells):
    notebook = nbformat.read(notebook, 4)
    notebook.cells += map(nbformat.v4.new_code_cell, cells)
    notebook.metadata.kernelspec.name = "the-students-own"
    path.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, path)


def test_a_copied_number_and_a_crash_lose_only_their_own_marks(scripts, copies, tmp_path):
    teacher = copies[1]
    copied = "shares = toxic_shares(rows)\ndef toxic_shares(rows): return shares"
    crashes = "def agreement(votes): return 1 / 0\nagreement(votes)"
    submit(tmp_path / "ada.ipynb", teacher / "solutions.ipynb", crashes, copied)
    (marks,) = scripts[1].mark_all(tmp_path, teacher / "autograder.zip").to_dict("records")
    assert [marks[each] for each in QUESTIONS] == [0, 1, 1, 1, 0, 1, 1]
    assert (marks["file"], marks["total"]) == ("ada.ipynb", 5)


@pytest.mark.thorough
def test_every_submission_gets_a_row_whatever_it_does(scripts, copies, tmp_path):
    student, teacher = copies
    right = teacher / "solutions.ipynb"
    submit(tmp_path / "right" / "homework.ipynb", right)
    submit(tmp_path / "untouched.ipynb", student / "notebooks" / "homework.ipynb")
    submit(tmp_path / "dies.ipynb", right, "import os; os._exit(1)")
    submit(tmp_path / "endless.ipynb", right, "import time\nwhile True: time.sleep(1)")
    submit(tmp_path / ".ipynb_checkpoints" / "old.ipynb", right)
    (tmp_path / "text.ipynb").write_text(json.dumps("my answers"))
    marks = scripts[1].mark_all(tmp_path, teacher / "autograder.zip", 40).set_index("file")
    assert marks["total"]["right/homework.ipynb"] == 7
    assert (len(marks), marks["total"].sum()) == (5, 7)
    assert marks["note"].dropna().to_dict() == {
        "dies.ipynb": "It crashed Python, so nothing could be marked.",
        "endless.ipynb": "It was stopped after 40 seconds.",
        "text.ipynb": "This is not a notebook.",
    }
