"""Executing one notebook through papermill, in a kernel of its own. Safe to do in threads."""

import errno
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
import psutil
from jupyter_client.manager import AsyncKernelManager

from hatelib.errors import HatelibError, NothingMore, NotTrained
from hatelib.execute.plan import Job
from hatelib.files import MANIFEST, room_for
from hatelib.workspace.commands import MAKING

_SECONDS_BETWEEN_BARS = 15
# Marks the end of a notebook. A kernel that is shutting down sometimes prints harmless errors.
_END = b"\0"


def _escaped(path: Path) -> str:
    """papermill takes a path for a format string."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _ended_early(path: Path, reason: str) -> Any:
    """The notebook that papermill saved on meeting `NothingMore`, with the reason as its output."""
    notebook = nbformat.read(path, as_version=4)
    path.unlink()
    cells = notebook.cells
    notebook.cells = [
        c for c in cells if "papermill-error-cell-tag" not in c.metadata.get("tags", [])
    ]
    said = nbformat.v4.new_output("stream", name="stdout", text=f"The notebook ends here. {reason}")
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [said if each.output_type == "error" else each for each in cell.outputs]
    return notebook


class Relay:
    """Passes a notebook's progress on as whole, labelled lines, so that two can share a screen."""

    def __init__(self, label: str) -> None:
        self._label, self._last_bar = label, -float("inf")

    def write(self, text: str) -> None:
        for line in filter(str.strip, text.replace("\x1b[A", "").splitlines()):
            if "%|" in line:
                if time.monotonic() - self._last_bar < _SECONDS_BETWEEN_BARS:
                    continue
                self._last_bar = time.monotonic()
            sys.stderr.write(f"  [{self._label}] {line.strip()}\n")

    def flush(self) -> None:
        sys.stderr.flush()

    @contextmanager
    def pipe(self) -> Iterator[int]:
        """A descriptor to relay as well, since workers and compiled code bypass the notebook."""
        reading, writing = os.pipe()

        def follow() -> None:
            with open(reading, "rb", buffering=0) as file:
                ended = b""
                while chunk := file.read(2**16):
                    if not ended:
                        said, ended, _ = chunk.partition(_END)
                        self.write(said.decode(errors="replace"))

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield writing
        finally:
            os.close(writing)
            follower.join(timeout=2)  # A process that outlives the kernel keeps the pipe open.


class Kernel:
    """Executes one job's notebook, and notes the peak memory of the processes that do so."""

    def __init__(self, job: Job, stop: threading.Event, variables: Mapping[str, str]) -> None:
        self.job, self.peak_mb = job, 0
        self._stop, self._done = stop, threading.Event()
        making = f"{os.environ.get(MAKING, '')} {job.notebook.number}"
        self._variables = {**variables, MAKING: making}

    def _watch(self, pid: int) -> None:
        while not self._done.wait(0.25):
            with suppress(psutil.Error):
                processes = [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]
                used = sum(each.memory_info().rss for each in processes)
                self.peak_mb = max(self.peak_mb, round(used / 1e6))
                if self._stop.is_set():
                    for each in processes:
                        each.kill()

    def _manager(self, manifest: Path, stderr: int) -> type[AsyncKernelManager]:
        """papermill would set the folder and the environment for the whole process."""
        folder, watch = str(self.job.notebook.path.parent), self._watch
        variables = {**self._variables, MANIFEST: str(manifest)}

        class Manager(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                environment = {**os.environ, **variables}
                await super().start_kernel(**options, cwd=folder, env=environment, stderr=stderr)
                pid = getattr(self.provisioner, "pid", None)
                threading.Thread(target=watch, args=(pid,), daemon=True).start()

            async def shutdown_kernel(self, *given: Any, **options: Any) -> None:  # type: ignore[override]
                os.write(stderr, _END)
                await super().shutdown_kernel(*given, **options)

        return Manager

    def execute(self, manifest: Path) -> Any:
        """The executed notebook. The files that it read and wrote are listed in `manifest`."""
        import papermill

        source, relay = self.job.notebook.path, Relay(self.job.notebook.number)
        failed = self.job.workspace.folder / "failed" / source.name
        os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # This environment's kernel, not the user's.
        try:
            with room_for(failed), relay.pipe() as stderr:
                failed.parent.mkdir(parents=True, exist_ok=True)
                executed = papermill.execute_notebook(
                    _escaped(source),
                    _escaped(failed),
                    self.job.parameters,
                    kernel_name="python3",
                    kernel_manager_class=self._manager(manifest, stderr),
                    progress_bar=False,
                    log_output=False,
                    stderr_file=relay,
                    request_save_on_cell_execute=False,
                    # A captured descriptor is echoed as well, so its lines would show twice.
                    extra_arguments=[
                        "--IPKernelApp.log_level=ERROR",
                        "--IPKernelApp.capture_fd_output=False",
                        "--ext=hatelib.execute.watch",
                        "--HistoryManager.enabled=False",
                    ],
                )
        except papermill.PapermillExecutionError as error:
            if error.ename == NothingMore.__name__:
                relay.write(error.evalue)
                return _ended_early(failed, error.evalue)
            if error.ename in (HatelibError.__name__, NotTrained.__name__):
                raise HatelibError(f"{source.stem} stopped. {error.evalue}") from None
            if os.strerror(errno.ENOSPC) in error.evalue:
                raise HatelibError(
                    f"{source.stem} stopped. The disk is full ({error.evalue}). Free some space, "
                    "and run again: finished work is kept."
                ) from None
            raise HatelibError(
                f"{source.stem} failed with {error.ename}: {error.evalue}\n"
                f"The traceback is in {failed}. The notebook itself is unchanged."
            ) from None
        except RuntimeError as error:
            raise HatelibError(
                f"The kernel of {source.stem} died ({error}), most often for lack of memory. "
                "Set JOBS=1, lower batch_size or free some memory, and run again: finished runs "
                "are kept."
            ) from None
        finally:
            self._done.set()
        # papermill takes sys.exit(0) for success, and leaves the cells after it unrun.
        outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
        if any(output.output_type == "error" for output in outputs):
            raise HatelibError(
                f"{source.stem} ended early, through sys.exit. Remove that call. What it did run "
                f"is in {failed}. The notebook itself is unchanged."
            )
        failed.unlink()
        return executed
