"""Running notebooks through papermill, each only if something that it depends on has changed."""

import json
import math
import os
import shlex
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import psutil

from hatelib.errors import HatelibError
from hatelib.execute.kernel import Kernel
from hatelib.execute.notebooks import read
from hatelib.execute.plan import Job, make_plan
from hatelib.execute.preflight import check_models
from hatelib.execute.publishing import finish_publishing, report_distance, write_index
from hatelib.execute.schedule import Forecast, next_to_start, paper_estimate
from hatelib.execute.stamps import Stamp, cells
from hatelib.files import write_text
from hatelib.profiles import require
from hatelib.progress import notice
from hatelib.runs import cluster
from hatelib.runs.device import device_name
from hatelib.runs.published import present_commit
from hatelib.workspace import INVENTED, data_options, project_root
from hatelib.workspace.commands import OPTIONS, as_options
from hatelib.workspace.stores import LONG
from hatelib.workspace.stores import USE as MODE

XLA_CACHE = "--tf_xla_persistent_cache_directory="
_DATA = ("corpus", "culture_data")
_MEMORY_FOR_TWO = 7.5e9
_SECONDS_BETWEEN_REPORTS = 60


def _tidy(notebook: Any, keep_injected: bool) -> None:
    """Remove what belongs to one machine or one moment: timings, paths, logs and live widgets."""
    kept = {
        key: each for key, each in notebook.metadata.items() if key in ("kernelspec", "hatelib")
    }
    notebook.metadata = nbformat.from_dict({**kept, "language_info": {"name": "python"}})
    tidied, count = [], 0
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
        tidied.append(cell)
    notebook.cells = tidied


@dataclass
class _Session:
    """What the jobs of one command share. `touched` gathers the files that they used."""

    variables: dict[str, str]
    force: bool
    for_tables: bool
    stop: threading.Event = field(default_factory=threading.Event)
    touched: set[Path] = field(default_factory=set)

    def _stamp(self, job: Job, contents: Any) -> Stamp:
        return Stamp(job, contents, self.variables[MODE] + self.variables[LONG])

    def _will_train(self, job: Job) -> bool:
        stamp = self._stamp(job, read(job.notebook.path))
        return self.variables[MODE] != "prefer" and not stamp.has_trained()

    def run(self, job: Job) -> bool:
        """Run one notebook unless it is up to date, and say whether it ran."""
        workspace, source = job.workspace, job.notebook.path
        before, target = read(source), workspace.notebooks / source.name
        stamp = self._stamp(job, before)
        if not (self.force and job.asked) and stamp.is_fresh():
            notice(f"{source.stem} is up to date.")
            return False
        notice(f"Running {source.stem} ({workspace.caption}).")
        kernel, began = Kernel(job, self.stop, self.variables), time.time()
        with tempfile.TemporaryDirectory() as scratch:
            manifest = Path(scratch) / "manifest"
            manifest.touch()
            executed = kernel.execute(manifest)
            touched = [Path(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
        self.touched.update(touched)
        if self.for_tables:
            return True
        if target == source and cells(read(source)) != cells(before):
            raise HatelibError(
                f"{source.name} was edited while it ran. Your edit is kept: run it again."
            )
        _tidy(executed, keep_injected=target != source)
        if workspace.profile.name == "demo":
            executed.cells.insert(0, nbformat.v4.new_markdown_cell(INVENTED, id="invented"))
        write_text(target, nbformat.writes(executed) + "\n")
        seconds = round(time.time() - began)
        stamp.write(set(touched), began, {"seconds": seconds, "peak_mb": kernel.peak_mb})
        shown = target.relative_to(workspace.root)
        notice(f"Wrote {shown} in {seconds} s, with {kernel.peak_mb} MB.")
        return True

    def run_all(self, jobs: Sequence[Job], workers: int, gigabytes: float) -> None:
        """Run at most `workers` at once, within some memory.

        A notebook that fails stops only those that need its tables. The error comes at the end.
        """
        failures: dict[str, str] = {}
        training = [job.notebook.number for job in jobs if self._will_train(job)]
        forecast = Forecast(jobs, workers, training)
        waiting, reported = list(jobs), time.monotonic()
        running: dict[Future[bool], Job] = {}
        with _interrupt_on_termination(), ThreadPoolExecutor(workers) as pool:
            try:
                while waiting or running:
                    while len(running) < workers and (
                        job := next_to_start(waiting, list(running.values()), gigabytes)
                    ):
                        waiting.remove(job)
                        forecast.start(job)
                        running[pool.submit(self.run, job)] = job
                    if time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                        notice(forecast.report(waiting, list(running.values())))
                        reported = time.monotonic()
                    for finished in wait(running, 1, FIRST_COMPLETED).done:
                        job = running.pop(finished)
                        try:
                            if finished.result():
                                forecast.finish(job)
                        except HatelibError as error:
                            number = job.notebook.number
                            failures[number] = str(error)
                            waiting = [each for each in waiting if number not in each.upstream]
                            if waiting or running:
                                notice(f"{error}\nThe notebooks that do not need it go on.")
            finally:
                self.stop.set()
        if failures:
            raise HatelibError("\n".join(failures[number] for number in sorted(failures)))


@contextmanager
def _interrupt_on_termination() -> Iterator[None]:
    """Kernels have process groups of their own, so they would outlive a terminated runner."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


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
    published: str = "ignore",
    for_tables: bool = False,
    long: bool = False,
) -> None:
    """Bring the named notebooks up to date, after those that they depend on. See `make_plan`.

    `published` is a mode of `Published`. With `for_tables`, only the named notebooks are run,
    and their own files are left as they are. With `long`, the long runs are trained too, in the
    notebooks that have any.
    """
    require(workers >= 0, "JOBS", workers, "1 or more")
    jobs = make_plan(project_root(), names, choices, overrides, long)
    jobs = [job for job in jobs if job.asked or not for_tables]
    workspace = jobs[0].workspace
    standard = all(job.workspace.name == "standard" for job in jobs)
    whole_study = standard and not (names or long or any(map(choices.get, _DATA)))
    if published in ("refresh", "extend"):
        if not (whole_study if published == "refresh" else standard):
            raise HatelibError(
                "Only the standard study is published. Run `make runs` or `make long-runs` alone."
            )
        present_commit()
    if published in ("ignore", "extend"):
        check_models(jobs)
    if cluster.scheduler():
        cluster.connect(cluster.scheduler()).close()
    elif workspace.profile.name == "paper":
        notice(paper_estimate(jobs, device_name()))
    for job in jobs:
        if job.data_options is not None:
            data_options.remember(job.workspace, job.data_options)
    given = as_options({**choices, "params": shlex.join(map("=".join, overrides.items()))})
    variables = {MODE: published, LONG: "1" if long else "", OPTIONS: json.dumps(given)}
    # Notebooks share the cores, and NumPy rounds differently with each number of threads.
    variables["OPENBLAS_NUM_THREADS"] = os.environ.get("OPENBLAS_NUM_THREADS") or "1"
    session = _Session(variables, force or for_tables or published == "refresh", for_tables)
    # A notebook's `gigabytes` are those of training on real data. A given JOBS is obeyed.
    heavy = published != "prefer" and workspace.profile.name != "demo" and not workers
    gigabytes = psutil.virtual_memory().available / 1e9 if heavy else math.inf
    with tempfile.TemporaryDirectory() as compiled:
        # The notebooks compile the same steps. A cache that outlived them could suit another CPU.
        variables["TF_XLA_FLAGS"] = os.environ.get("TF_XLA_FLAGS") or f'{XLA_CACHE}"{compiled}"'
        try:
            session.run_all(jobs, workers or (1 if long else _default_workers(jobs[0])), gigabytes)
        finally:
            if published == "extend":  # Each run was published as it ended.
                write_index(workspace)
    if published == "refresh":
        finish_publishing(workspace, session.touched)
    elif published == "ignore" and whole_study:
        report_distance(workspace)
