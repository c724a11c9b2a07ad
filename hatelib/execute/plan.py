"""Working out which notebooks a command runs, and with which parameters."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hatelib.errors import HatelibError
from hatelib.execute.notebooks import Notebook, find_notebooks, literal, resolve, with_upstream
from hatelib.profiles import SETTING_NAMES
from hatelib.progress import notice
from hatelib.workspace import Workspace, data_options, own_files

_DATA = {"dialect": ("corpus", "corpus_file"), "culture": ("culture_data", "culture_file")}
CHOICES = ("profile", "variant", *_DATA["dialect"], *_DATA["culture"])


@dataclass(frozen=True)
class Job:
    """One notebook to run. `upstream` has the numbers of those whose tables it needs.

    `data_options` say how its data is read, unless that is as in the study as published.
    """

    notebook: Notebook
    parameters: dict[str, Any]
    workspace: Workspace
    upstream: set[str]
    data_options: dict[str, Any] | None = None


def _convert(name: str, text: str, default: Any) -> Any:
    """A value from the command line, as the kind of thing that the parameter's default is."""
    if isinstance(default, str):
        return text
    value = literal(text)
    if isinstance(default, list):
        parts = value if isinstance(value, list | tuple) else text.strip("[]").split(",")
        return [
            literal(each.strip()) if isinstance(each, str) else each for each in parts if each != ""
        ]
    kinds = {bool: (bool,), int: (int,), float: (int, float), dict: (dict,)}.get(type(default))
    if kinds and type(value) not in kinds:
        raise HatelibError(f"The parameter {name} takes a value like {default!r}, not {text!r}.")
    return value


def _parameters(notebook: Notebook, given: Mapping[str, str]) -> dict[str, Any]:
    """Those of the given values that are parameters of a notebook."""
    defaults = notebook.defaults
    return {
        key: _convert(key, text, defaults[key]) for key, text in given.items() if key in defaults
    }


def _check_overrides(
    overrides: Mapping[str, str], planned: Sequence[Notebook], notebooks: Mapping[str, Notebook]
) -> None:
    """Refuse a name that no notebook has, and point out one that no planned notebook uses."""
    used = {*SETTING_NAMES, *(name for each in planned for name in each.defaults)}
    used |= {name for each in planned for name in data_options.NAMES.get(each.study, ())}
    for name in sorted(overrides.keys() - used):
        if owners := [number for number, each in notebooks.items() if name in each.defaults]:
            notice(f"{name} has no effect here. The notebooks that use it: {', '.join(owners)}.")
            continue
        known = sorted(used)
        close = difflib.get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The parameters are {', '.join(known)}."
        raise HatelibError(f"Unknown parameter {name!r}. {hint}")


def make_plan(
    root: Path,
    names: Sequence[str],
    choices: Mapping[str, str],
    overrides: Mapping[str, str],
) -> list[Job]:
    """The jobs for some notebooks, or for all of them if none is named.

    `choices` holds the profile and the data. Choosing data for one study alone leaves the other
    out. `overrides` holds notebook parameters and profile settings, and sends the output to a
    variant so that the committed notebooks always show the defaults.
    """
    chosen = {
        name: value for name, value in {**choices, **overrides}.items() if name in CHOICES and value
    }
    overrides = {name: value for name, value in overrides.items() if name not in CHOICES}
    if overrides:
        chosen.setdefault("variant", "custom")
    profile = chosen.get("profile", "standard")
    for study, (data, file) in _DATA.items():
        if file in chosen:
            chosen[file] = str(path := Path(chosen[file]).expanduser().resolve())
            chosen[data] = own_files.data_name(root, profile, chosen.get(data, "own"), study, path)
    studies = [study for study, (data, _) in _DATA.items() if data in chosen] or list(_DATA)
    if (profile, own_files.kind_of(chosen.get("corpus", ""))) == ("paper", "founta"):
        studies = list(_DATA)  # That is the papers' own data, so both papers are meant.
    notebooks = find_notebooks(root)
    everything = [number for number, each in notebooks.items() if each.study in (*studies, "both")]
    if not (asked := [resolve(name, notebooks) for name in names] or everything):
        raise HatelibError("There is no notebook to run. `make restore` puts them back.")
    planned = [notebooks[number] for number in sorted(with_upstream(asked, notebooks))]

    for study, (data, file) in _DATA.items():
        if data in chosen and not any(each.study in (study, "both") for each in planned):
            raise HatelibError(
                f"{(file if file in chosen else data).upper()} is for the {study} study, and none "
                "of its notebooks was asked for. Ask for one of them, or for `all`."
            )
    _check_overrides(overrides, planned, notebooks)
    settings = {name: literal(text) for name, text in overrides.items() if name in SETTING_NAMES}

    jobs = []
    for notebook in planned:
        parameters = _parameters(notebook, {**chosen, **overrides})
        if settings:
            parameters["settings"] = settings
        home = studies[0] if notebook.study == "both" else notebook.study
        data, variant = chosen.get(_DATA[home][0], ""), chosen.get("variant", "")
        workspace = Workspace(profile, data, variant, settings, study=home)
        upstream = with_upstream([notebook.number], notebooks)
        options = None
        first = notebooks.get(data_options.FIRST_NOTEBOOK[home])
        if first and not workspace.is_plain_study:
            options = first.defaults | _parameters(first, {**chosen, **overrides})
        jobs.append(Job(notebook, parameters, workspace, upstream, options))
    return jobs
