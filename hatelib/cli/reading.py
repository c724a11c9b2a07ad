"""The options that say how a file of labelled texts is read, for every command that takes one."""

import argparse
from collections.abc import Sequence
from typing import Any

_OPTIONS: dict[str, dict[str, Any]] = {
    "toxic": {"default": "", "help": "the toxic labels, comma-separated"},
    "benign": {"default": "", "help": "the harmless labels, comma-separated"},
    "skip_labels": {"default": "", "help": "leave out the rows with these labels"},
    "label_threshold": {"type": float, "help": "fractional labels are toxic from this up"},
    "encoding": {"default": "", "help": "of a text file (default: detected)"},
}


def add_options(parser: argparse.ArgumentParser, roles: Sequence[str]) -> None:
    """Add them to a command, with one to name the column for each of these roles."""
    for name, settings in _OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", **settings)
    for role in roles:
        parser.add_argument(f"--{role}-column", default="", metavar="NAME")


def as_arguments(args: argparse.Namespace, roles: Sequence[str]) -> dict[str, Any]:
    """What was given for them, as `audit` and `train` take it."""
    columns = {role: getattr(args, f"{role}_column") for role in roles}
    return {name: getattr(args, name) for name in _OPTIONS} | {"columns": columns}
