"""Write a student's copy of the course, and a teacher's copy that marks its homework.

The secret is the environment variable SEED. docs/teaching.md explains the rest.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd

from hatelib import HatelibError, Workspace
from hatelib.debias import Baseline, Experiment, Reweighing
from hatelib.display.exercises import key_of
from hatelib.execute.notebooks import find_notebooks
from hatelib.execute.scaffold import CONTENTS
from hatelib.workspace.datasets import open_annotations

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
COPIED_AS_THEY_ARE = {*CONTENTS, "hatelib", "requirements.txt"} - {"notebooks", "solutions"}
# Several, so that a wrong function is unlikely to come near the answer on them all.
HIDDEN_SAMPLES = 3
Tables = dict[str, pd.DataFrame]


def published_tables() -> Tables:
    """Two models' scores of Davidson's tweets, and CREHate's votes. Neither has any text."""
    experiment = Experiment.open(Workspace())
    baseline, remedy = (experiment.predictions(each) for each in (Baseline(), Reweighing()))
    rows = baseline[["dialect", "toxic", "adversary"]].assign(
        score=baseline["toxic_score"], reweighed=remedy["toxic_score"]
    )
    records = open_annotations(Workspace(study="culture")).records
    votes = pd.DataFrame({"post": records["post"], "hate": records["label"].astype(bool)})
    return {"rows": rows.dropna(subset="dialect"), "votes": votes}


def draw(tables: Tables, rng: np.random.Generator) -> Tables:
    """A sample of each table, in which each kind of row has a share of its own.

    Plain random samples would all have much the same answers.
    """
    rows, votes = tables["rows"], tables["votes"]
    scores = ["adversary", "score", "reweighed"]
    kinds = rows.groupby(["dialect", "toxic", rows["score"] >= 0.5, rows["adversary"] >= 0.5])
    chance = rng.uniform(0.1, 0.9, kinds.ngroups)[kinds.ngroup()]
    chance[rows["toxic"]] /= 5  # Most tweets are toxic, and a small file is quicker to mark.
    rows = rows[rng.random(len(rows)) < chance]
    rows = rows.astype(dict.fromkeys(scores, float)).round(4)

    posts = rng.permutation(votes["post"].unique())[:60]
    votes = votes[votes["post"].isin(posts)]
    chance = rng.uniform(0.2, 1, 2)[votes["hate"].astype(int)]
    votes = votes[rng.random(len(votes)) < chance]
    votes = votes.assign(post=pd.factorize(votes["post"])[0]).sort_values("post")
    return {"rows": rows.reset_index(drop=True), "votes": votes.reset_index(drop=True)}


def samples_for(seed: str, tables: Tables) -> list[Tables]:
    """The students' sample, and then the hidden ones."""
    rng = np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))
    return [draw(tables, rng) for _ in range(1 + HIDDEN_SAMPLES)]


def solve(sample: Tables) -> dict[str, object]:
    """What the homework's solutions give to `check`, on a sample in place of the files."""
    answers: dict[str, object] = {}
    scope = {"np": np, "pd": pd, "check": answers.__setitem__, **sample}
    for cell in nbformat.read(HERE / "homework.ipynb", 4).cells:
        if cell.cell_type == "code" and not {"colab", "setup"} & {*cell.metadata.get("tags", [])}:
            exec(cell.source, scope)
    return answers


def keys_of(sample: Tables) -> dict[str, object]:
    return {question: key_of(answer) for question, answer in solve(sample).items()}


def copy_chapters(folder: Path) -> dict[str, object]:
    """Write the chapters without their solutions, and return the keys to their exercises."""
    keys = {}
    for chapter in find_notebooks(ROOT).values():
        notebook = nbformat.read(chapter.path, 4)
        for cell in list(notebook.cells):
            cell.source = cell.source.replace("\n\nClick a solution below to unfold it.", "")
            if cell.source.startswith("show_solutions("):
                notebook.cells.remove(cell)
                for output in cell.outputs:
                    keys |= output.get("metadata", {}).get("keys", {})
        nbformat.write(notebook, folder / chapter.path.name)
    return {exercise: json.loads(key) for exercise, key in keys.items()}


def write_students(student: Path, homework: list[Path], keys: dict[str, object]) -> None:
    """The study and the package, with no solutions, no tests and no git history."""
    shutil.rmtree(student, ignore_errors=True)
    (notebooks := student / "notebooks").mkdir(parents=True)
    for name in COPIED_AS_THEY_ARE:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, student / name, ignore=shutil.ignore_patterns(".*", "__pycache__")
            )
        else:
            shutil.copy(ROOT / name, student)
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    project = re.sub(r'^"solutions" = .*\n', "", project, flags=re.MULTILINE)
    (student / "pyproject.toml").write_text(project, encoding="utf-8")

    for path in homework:
        shutil.copy(path, notebooks)
    keys = copy_chapters(notebooks) | keys
    (notebooks / "checks.json").write_text(json.dumps(keys), encoding="utf-8")
    with zipfile.ZipFile(student / "handed-out.zip", "w", zipfile.ZIP_DEFLATED) as originals:
        for path in [*notebooks.iterdir(), *(student / "figures").iterdir()]:
            originals.write(path, path.relative_to(student))


def build(folder: Path, seed: str, tables: Tables) -> None:
    """Write `student` and `teacher` in a folder. Any other file in `teacher` is kept."""
    from otter.assign import main as assign

    sample, *samples = samples_for(seed, tables)
    hidden = [
        {"keys": keys_of(each), **{name: table.to_dict("list") for name, table in each.items()}}
        for each in samples
    ]
    (teacher := folder / "teacher").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        for each in ("homework.ipynb", "marking.py"):
            shutil.copy(HERE / each, scratch)
        for table, rows in sample.items():
            rows.to_csv(scratch / f"homework_{table}.csv", index=False)
        (scratch / "hidden.json").write_text(json.dumps(hidden), encoding="utf-8")
        assign(str(scratch / "homework.ipynb"), str(scratch / "dist"))
        files, unsolved = list(scratch.glob("*.csv")), scratch / "dist/student/homework.ipynb"
        write_students(folder / "student", [unsolved, *files], keys_of(sample))
        for path in [*files, HERE / "mark.py"]:
            shutil.copy(path, teacher)
        (autograder,) = scratch.glob("dist/autograder/*.zip")
        shutil.copy(autograder, teacher / "autograder.zip")
        shutil.copy(autograder.with_name("homework.ipynb"), teacher / "solutions.ipynb")
    (teacher / "seed.txt").write_text(seed, encoding="utf-8")


def main() -> None:
    os.chdir(ROOT)
    os.environ["HATELIB_PUBLISHED"] = "prefer"  # Nothing need be trained.
    folder = ROOT / "build" / "assignment"
    earlier = folder / "teacher" / "seed.txt"
    seed = os.environ.get("SEED") or (earlier.exists() and earlier.read_text(encoding="utf-8"))
    build(folder, seed or secrets.token_hex(16), published_tables())
    shutil.make_archive(str(folder / "student"), "zip", folder, "student")
    print(f"Hand out {folder / 'student.zip'}.\nKeep {folder / 'teacher'} to yourself.")


if __name__ == "__main__":
    try:
        main()
    except HatelibError as error:
        sys.exit(str(error))
