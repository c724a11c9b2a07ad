"""`make accept`: showing that a change to the code has left the arithmetic alone.

Each canary is run here with the present code, and in another process with the commit that it must
match: the first that had its family's present training version.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hatelib.errors import HatelibError
from hatelib.files import write_text
from hatelib.papers.canaries import CANARIES
from hatelib.progress import notice, progress
from hatelib.runs import package, provenance
from hatelib.runs.array_files import Arrays
from hatelib.runs.store import RunStore
from hatelib.runs.versions import ACCEPTED, TRAINING_VERSIONS, last_acceptance
from hatelib.runs.work import Work

# Adding the same numbers in another order moves a trained model's scores by less than this.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class _RecordingStore(RunStore):
    """Notes the `code` behind all the work that could be published."""

    code: set[str] = field(default_factory=set, compare=False)

    def result(
        self, work: Work, compute: Callable[[], Mapping[str, Any]], skip: str | None = None
    ) -> Arrays:
        if work.name:
            self.code.update(work.code)
        return super().result(work, compute, skip)


def _answers_of(commit: str, names: Sequence[str], scratch: Path) -> dict[str, list[float]]:
    """What some canaries answer under an earlier commit."""
    folder, archive = scratch / commit, scratch / f"{commit}.tar"
    export = ["git", "archive", f"--output={archive}", commit, package.FOLDER.name]
    if not shutil.which("git") or subprocess.run(export, cwd=package.FOLDER.parent).returncode:
        raise HatelibError(
            f"The code is compared with that of commit {commit}, which is not here. Work in a git "
            "clone with its whole history (`git fetch --unshallow`)."
        )
    shutil.unpack_archive(archive, folder, filter="data")
    done = subprocess.run(
        [sys.executable, "-m", "hatelib.papers.canaries", "answers.json", *names],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise HatelibError(f"The canaries of commit {commit} failed:\n{done.stderr[-2000:]}")
    return dict(json.loads((folder / "answers.json").read_bytes()))


def _distance(now: np.ndarray, before: Sequence[float]) -> float:
    if len(now) != len(before):
        return np.inf
    return float(np.nan_to_num(np.abs(now - before), nan=np.inf).max())


def accept() -> None:
    """Record the present code as accepted, or say which canaries it changes."""
    recorded, references = last_acceptance()["canaries"], {}
    to_compare: dict[str, list[str]] = {}
    for name, canary in CANARIES.items():
        version = TRAINING_VERSIONS[canary.family]
        if name in recorded and recorded[name]["version"] == version:
            references[name] = recorded[name]
            to_compare.setdefault(recorded[name]["commit"], []).append(name)
        else:
            references[name] = {"version": version, "commit": provenance.commit()}
            notice(f"'{name}' has no earlier answers at version {version}, so it starts here.")

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        earlier = [pool.submit(_answers_of, *each, Path(scratch)) for each in to_compare.items()]
        store = _RecordingStore(Path(scratch) / "runs")
        now = {}
        for name in progress(CANARIES, "Running the canaries"):
            with redirect_stderr(io.StringIO()):  # Their own notices would only bury the result.
                now[name] = CANARIES[name].answers(store)
        before = {name: answers for each in earlier for name, answers in each.result().items()}

    distances = {name: _distance(now[name], answers) for name, answers in before.items()}
    if moved := [name for name, distance in distances.items() if distance > TOLERANCE]:
        families = sorted({CANARIES[name].family for name in moved})
        raise HatelibError(
            "The code is not accepted, because it changes the answers of these canaries: "
            f"{', '.join(f'{name} (by {distances[name]:.2g})' for name in moved)}. If you meant "
            f"that, raise the version of {' and '.join(map(repr, families))} in "
            "hatelib/runs/versions.py, commit, and run `make accept` and then `make runs`."
        )
    record = {"canaries": references, "code": sorted(store.code)}
    write_text(ACCEPTED, json.dumps(record, indent=1) + "\n")
    notice(
        f"Accepted: {len(distances)} canaries answer as before, to within "
        f"{max(distances.values(), default=0):.1g}. Commit hatelib/runs/{ACCEPTED.name}."
    )
