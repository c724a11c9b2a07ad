"""Which machine and which commit made a run."""

import functools
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.runs.package import FOLDER


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True, check=False)
    return "" if done.returncode else done.stdout.strip()


@functools.cache
def processor() -> str:
    """The processor and its number of cores."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"


@functools.cache
def hardware() -> str:
    """The processor, and any GPU."""
    gpus = _output("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").splitlines()
    return " with ".join([processor(), *gpus[:1]])


@functools.cache
def commit() -> str:
    """The commit that holds this very code."""
    head = _output("git", "log", "-1", "--format=%h", "--", ".")
    if not head or _output("git", "status", "--porcelain", "--", "."):
        raise HatelibError(
            "A published run names the commit that made it. Work in a git clone, and commit your "
            "changes under hatelib/ first."
        )
    return head
