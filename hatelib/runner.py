"""Running notebooks through papermill, each only if something that it depends on has changed."""

import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
import psutil

from hatelib.encoder.device import device_name
from hatelib.errors import HatelibError
from hatelib.files import sha256, write_text
from hatelib.plan import Job, estimate, make_plan
from hatelib.progress import notice
from hatelib.store import fingerprint
from hatelib.workspace import MANIFEST, project_root

# What no notebook of a study imports, so that editing it leaves that study's notebooks fresh.
_TOOLS = ("auditing", "cli.py", "plan.py", "runner.py", "scaffold.py", "site.py")
_OTHER_STUDY = {"dialect": "culture", "culture": "debias"}


def _code(study: str) -> list[str]:
    package = Path(__file__).parent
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
        {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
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


@contextmanager
def _measured(usage: dict[str, float]) -> Iterator[None]:
    """Record the seconds taken, and the peak memory of this process and its kernel together."""
    done, began, process = threading.Event(), time.perf_counter(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.Error):
                used = sum(each.memory_info().rss for each in (process, *process.children(True)))
                usage["peak_mb"] = max(usage["peak_mb"], round(used / 1e6))

    usage["peak_mb"] = 0
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        usage["seconds"] = round(time.perf_counter() - began)


def _execute(job: Job, manifest: Path) -> Any:
    import papermill

    failed = job.workspace.folder / "failed" / job.source.name
    failed.parent.mkdir(parents=True, exist_ok=True)
    os.environ[MANIFEST] = str(manifest)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # This environment's kernel, not a user-wide one.
    try:
        executed = papermill.execute_notebook(
            job.source,
            failed,
            job.parameters,
            kernel_name="python3",
            cwd=job.source.parent,
            progress_bar=False,
            log_output=False,
            stderr_file=sys.stderr,
            request_save_on_cell_execute=False,
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == "HatelibError":
            raise HatelibError(f"{job.source.stem} stopped. {error.evalue}") from None
        raise HatelibError(
            f"{job.source.stem} failed with {error.ename}: {error.evalue}\n"
            f"The traceback is in {failed}. The notebook itself is unchanged."
        ) from None
    except RuntimeError as error:
        raise HatelibError(
            f"The kernel of {job.source.stem} died ({error}), most often for lack of memory. "
            "Lower batch_size or free some memory, and run again: finished runs are kept."
        ) from None
    finally:
        del os.environ[MANIFEST]
    failed.unlink()
    return executed


def run_job(job: Job, *, force: bool = False) -> bool:
    """Run one notebook unless it is up to date, and say whether it ran."""
    root, workspace = job.workspace.root, job.workspace
    before = _cells(_read(job.source))
    key = fingerprint(before, job.parameters, _code(job.study))
    stamp, target = (
        workspace.folder / "stamps" / f"{job.source.stem}.json",
        workspace.notebooks / job.source.name,
    )
    if not force and _is_fresh(stamp, key, root):
        notice(f"{job.source.stem} is up to date.")
        return False
    notice(f"Running {job.source.stem} ({workspace.caption}).")
    usage: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch, _measured(usage):
        manifest = Path(scratch) / "manifest"
        manifest.touch()
        executed = _execute(job, manifest)
        touched = [Path(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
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
    return True


def run(
    names: Sequence[str],
    choices: Mapping[str, str],
    overrides: Mapping[str, str],
    *,
    force: bool = False,
) -> None:
    """Bring the named notebooks up to date, after those that they depend on. See `make_plan`."""
    jobs = make_plan(project_root(), names, choices, overrides)
    if jobs[0].workspace.profile.name == "paper":
        notice(estimate(jobs, device_name()))
    for job in jobs:
        run_job(job, force=force and job.asked)
