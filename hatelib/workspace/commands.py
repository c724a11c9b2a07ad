"""A run's choices of profile, data, variant and parameters, written as a command."""

import json
import os
import shlex
from collections.abc import Mapping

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
