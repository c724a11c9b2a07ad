"""Mark every notebook in a folder with otter-grader, into a CSV.

This runs the students' code with your rights. Use an account or a machine with nothing to lose.
"""

import argparse
import importlib.util
import json
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import nbformat
import pandas as pd
import psutil

from hatelib.files import to_csv, write_text

AUTOGRADER = Path(__file__).resolve().with_name("autograder.zip")


def run_otter(folder: Path, autograder: Path, seconds: float) -> bool:
    """Mark the notebook in a folder, and say whether that ended in time."""
    command = [sys.executable, "-m", "otter", "run", "-a", str(autograder), "homework.ipynb"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    otter = psutil.Popen(command, cwd=folder, **quiet)
    try:
        otter.wait(seconds)
    except psutil.TimeoutExpired:
        return False
    finally:
        with suppress(psutil.NoSuchProcess):  # A kernel in an endless loop would outlive otter.
            for process in [otter, *otter.children(recursive=True)]:
                process.kill()
        otter.wait()
    return True


def mark(submission: Path, autograder: Path, seconds: float) -> dict[str, object]:
    """A notebook's score for each question or, if it has none, a note that says why."""
    try:
        notebook = nbformat.read(submission, 4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        return {"note": "This is not a notebook."}
    # The student's own kernel may have a name that this machine does not know.
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    # Otter would test after each question, and so miss an answer that is given further down.
    for cell in notebook.cells:
        cell.metadata.pop("otter", None)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        nbformat.write(notebook, folder / "homework.ipynb")
        if not run_otter(folder, autograder, seconds):
            return {"note": f"It was stopped after {seconds:g} seconds."}
        results = folder / "results.json"
        tests = json.loads(results.read_bytes())["tests"] if results.exists() else []
    scores = {test["name"]: test["score"] for test in tests if "max_score" in test}
    return scores or {"note": "It crashed Python, so nothing could be marked."}


def mark_all(folder: Path, autograder: Path = AUTOGRADER, seconds: float = 120) -> pd.DataFrame:
    """A row for each notebook in a folder or in the folders under it."""
    with zipfile.ZipFile(autograder) as archive:
        tests = [Path(name) for name in archive.namelist() if name.startswith("tests/")]
    questions = sorted(test.stem for test in tests if test.suffix == ".py")
    marks = []
    for path in sorted(folder.rglob("*.ipynb")):
        name = path.relative_to(folder)
        if not any(part.startswith(".") for part in name.parts):
            print(f"Marking {name}", file=sys.stderr)
            marks.append({"file": name.as_posix(), **mark(path, autograder, seconds)})
    table = pd.DataFrame(marks, columns=["file", *questions, "total", "note"])
    table[questions] = table[questions].astype(float).fillna(0)
    return table.assign(total=table[questions].sum(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submissions", type=Path, help="a folder of notebooks")
    parser.add_argument("-o", "--output", type=Path, default=AUTOGRADER.with_name("marks.csv"))
    parser.add_argument("--seconds", type=float, default=120, help="the limit for each notebook")
    args = parser.parse_args()
    if not importlib.util.find_spec("otter"):
        parser.error('otter-grader is missing. Use `make marks`, or pip install ".[marking]".')
    if not AUTOGRADER.exists():
        parser.error(
            "Run `make assignment`, and use the copy of this file in its teacher's folder."
        )
    if not any(args.submissions.rglob("*.ipynb")):
        parser.error(f"There is no notebook in {args.submissions}.")
    write_text(args.output, to_csv(mark_all(args.submissions, seconds=args.seconds)))
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()
