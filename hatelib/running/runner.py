"""Running notebooks through papermill, each only if something that it depends on has changed."""

import json
import os
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import nbformat
import psutil

from hatelib.encoder.device import device_name
from hatelib.errors import HatelibError
from hatelib.files import sha256, write_text
from hatelib.notebook.workspace import project_root
from hatelib.profiles import require
from hatelib.progress import notice
from hatelib.running.kernel import Kernel
from hatelib.running.plan import Job, estimate, make_plan, ready
from hatelib.runs.store import fingerprint

# What no notebook of a study imports, so that editing it leaves that study's notebooks fresh.
_TOOLS = ("auditing", "cli.py", "running")
_OTHER_STUDY = {"dialect": "culture", "culture": "debias"}
_MEMORY_FOR_TWO = 7.5e9


def _code(study: str) -> list[str]:
    package = Path(__file__).parents[1]
    files = sorted(path for pattern in ("*.py", "*.csv") for path in package.rglob(pattern))
    unused = (*_TOOLS, _OTHER_STUDY.get(study))
    return [sha256(path) for path in files if path.relative_to(package).parts[0] not in unused]


def _cells(notebook: Any) -> list[tuple[str, str]]:
    return [(cell.cell_type, cell.source) for cell in notebook.cells]


def _read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)


def _hashes(paths: Sequence[str], root: Path) -> dict[str, str | None]:
    return {path: sha256(root / path) if (root / path).is_file() else None for path in paths}


def _is_fresh(stamp: Path, key: str, root: Path) -> bool:
    try:
        recorded = json.loads(stamp.read_text(encoding="utf-8"))
    except (FileNotFoundError, json.JSONDecodeError):
        return False
    return bool(recorded["key"] == key and recorded["files"] == _hashes(recorded["files"], root))


def _tidy(notebook: Any, keep_injected: bool) -> None:
    """Remove what belongs to one machine or one moment: timings, paths, logs and live widgets."""
    notebook.metadata = nbformat.from_dict(
        {
            "kernelspec": notebook.metadata.kernelspec,
            "hatelib": notebook.metadata.get("hatelib", {}),
            "language_info": {"name": "python"},
        }
    )
    cells, count = [], 0
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "injected-parameters" in tags and not keep_injected:
            continue
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if cell.cell_type == "code":
            cell.execution_count = count = count + 1
            cell.outputs = [
                output
                for output in cell.outputs
                if output.get("name") != "stderr"
                and "application/vnd.jupyter.widget-view+json" not in output.get("data", {})
            ]
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = count
        cells.append(cell)
    notebook.cells = cells


def _run_job(job: Job, force: bool, stop: threading.Event) -> None:
    """Run one notebook unless it is up to date."""
    root, workspace = job.workspace.root, job.workspace
    before = _cells(_read(job.source))
    key = fingerprint(before, job.parameters, _code(job.study))
    stamp, target = (
        workspace.folder / "stamps" / f"{job.source.stem}.json",
        workspace.notebooks / job.source.name,
    )
    if not force and _is_fresh(stamp, key, root):
        notice(f"{job.source.stem} is up to date.")
        return
    notice(f"Running {job.source.stem} ({workspace.caption}).")
    kernel, began = Kernel(job, stop), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        manifest = Path(scratch) / "manifest"
        manifest.touch()
        executed = kernel.execute(manifest)
        touched = [Path(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
    usage = {"seconds": round(time.perf_counter() - began), "peak_mb": kernel.peak_mb}
    if target == job.source and _cells(_read(job.source)) != before:
        raise HatelibError(
            f"{job.source.name} was edited while it ran. Your edit is kept: run it again."
        )
    _tidy(executed, keep_injected=target != job.source)
    write_text(target, nbformat.writes(executed) + "\n")
    paths = {
        str(each.relative_to(root) if each.is_relative_to(root) else each)
        for each in (*touched, target)
    }
    write_text(
        stamp, json.dumps({"key": key, "files": _hashes(sorted(paths), root), **usage}, indent=1)
    )
    notice(f"Wrote {target.relative_to(root)} in {usage['seconds']} s, with {usage['peak_mb']} MB.")


def _default_workers(job: Job) -> int:
    """Two, since one notebook leaves part of two cores idle, unless memory may be short."""
    roomy = psutil.virtual_memory().total >= _MEMORY_FOR_TWO and (os.cpu_count() or 1) > 1
    return 2 if roomy and job.workspace.profile.name != "paper" else 1


def run(
    names: Sequence[str],
    choices: Mapping[str, str],
    overrides: Mapping[str, str],
    *,
    force: bool = False,
    workers: int = 0,
) -> None:
    """Bring the named notebooks up to date, after those that they depend on. See `make_plan`.

    At most `workers` run at once. The first to fail stops the others.
    """
    require(workers >= 0, "JOBS", workers, "1 or more")
    waiting = make_plan(project_root(), names, choices, overrides)
    if waiting[0].workspace.profile.name == "paper":
        notice(estimate(waiting, device_name()))
    workers, stop = workers or _default_workers(waiting[0]), threading.Event()
    running: dict[Future[None], Job] = {}
    with ThreadPoolExecutor(workers) as pool:
        try:
            while waiting or running:
                for job in ready(waiting, list(running.values()))[: workers - len(running)]:
                    waiting.remove(job)
                    running[pool.submit(_run_job, job, force and job.asked, stop)] = job
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    del running[finished]
                    finished.result()
        finally:
            stop.set()
