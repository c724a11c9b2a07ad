"""A run's choices of profile, data, variant and parameters, written as a command."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.progress import notice

# The runner sets these: the options that it was given, and the notebooks that are being run.
OPTIONS, MAKING = "HATELIB_OPTIONS", "HATELIB_MAKING"


def as_options(choices: Mapping[str, str]) -> list[str]:
    """The options of `hatelib run` for some choices."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in choices.items() if value]


def as_make_command(target: str, choices: Mapping[str, str]) -> str:
    """The `make` command for a target and some choices."""
    given = [f"{name.upper()}={shlex.quote(value)}" for name, value in choices.items() if value]
    return " ".join(["make", target, *(each for each in given if each != "PROFILE=standard")])


def runner_options() -> list[str] | None:
    """The options that the runner was given, or None if it is not running this notebook."""
    given: list[str] | None = json.loads(os.environ.get(OPTIONS) or "null")
    return given


def runner_choices() -> dict[str, str]:
    """The same as choices."""
    pairs = (each.partition("=") for each in runner_options() or [])
    return {name.removeprefix("--").replace("-", "_"): value for name, _, value in pairs}


def is_being_run(number: str) -> bool:
    """Whether notebook `number` is this one, or one that is waiting for this one."""
    return number in os.environ.get(MAKING, "").split()


def run_for_tables(number: str, options: Sequence[str], root: Path) -> None:
    """Run one notebook for the tables that it saves. Its own file, which may be open, is kept."""
    command = [sys.executable, "-m", "hatelib", "run", number, "--for-tables", *options]
    lines = []
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            lines.append(line.rstrip())
            notice(lines[-1])
    if process.returncode:
        reason = "\n".join(lines).rpartition("hatelib: ")[2]
        raise HatelibError(f"This notebook needs the tables of notebook {number}. {reason}")
