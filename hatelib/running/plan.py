"""Working out which notebooks a command runs, and with which parameters."""

import ast
import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from hatelib.errors import HatelibError
from hatelib.notebook.workspace import Workspace
from hatelib.profiles import SETTING_NAMES

# Each notebook's study, and the notebooks whose files it reads.
NOTEBOOKS: dict[str, tuple[str, tuple[str, ...]]] = {
    "01_data_and_dialect": ("dialect", ()),
    "02_baseline": ("dialect", ("01",)),
    "03_xia_alternating": ("dialect", ("02",)),
    "04_beutel_gradient_negation": ("dialect", ("02",)),
    "05_fairness_metrics": ("dialect", ("03", "04")),
    "06_crehate_culture_mf": ("culture", ()),
    "07_leverage_scores": ("culture", ("06",)),
    "08_culture_baselines": ("culture", ("06", "07")),
    "09_closing_the_gap": ("dialect", ("01",)),
    "10_behavioural_tests": ("dialect", ("09",)),
    "00_overview": ("both", ()),
}
# The longest chains of work. They start first, so that no notebook is left to run alone at the end.
_URGENT = ("01", "02", "06", "07", "08", "09")
# Millions of training texts under the paper profile: models × folds × epochs × rows.
_PAPER_TEXTS = {"02": 1.1, "03": 2.1, "04": 1.9, "08": 4.8, "09": 5.0}
_CPU_RATE, _GPU_RATE = 12, 500
_DATA = {"dialect": ("corpus", "corpus_file"), "culture": ("culture_data", "culture_file")}
CHOICES = ("profile", "variant", *_DATA["dialect"], *_DATA["culture"])


@dataclass(frozen=True)
class Job:
    """One notebook to run. `asked` is false if it is here only because another needs it."""

    source: Path
    study: str
    parameters: dict[str, Any]
    workspace: Workspace
    asked: bool

    @property
    def number(self) -> str:
        """The two digits that begin the notebook's name."""
        return self.source.name[:2]


def _resolve(name: str) -> str:
    stem = Path(name).stem
    for notebook in NOTEBOOKS:
        if stem in (notebook, notebook[:2]):
            return notebook
    raise HatelibError(
        f"There is no notebook {name!r}. Choose from {', '.join(sorted(NOTEBOOKS))}."
    )


def _with_upstream(names: Sequence[str]) -> set[str]:
    return {
        each
        for name in names
        for each in (name, *_with_upstream([*map(_resolve, NOTEBOOKS[name][1])]))
    }


def declared(path: Path) -> dict[str, Any]:
    """The names in a notebook's parameters cell, with their defaults."""
    try:
        cells = nbformat.read(path, as_version=4).cells
    except FileNotFoundError:
        raise HatelibError(
            f"notebooks/{path.name} is missing. Restore it with "
            f"`git checkout notebooks/{path.name}` or `hatelib init .`."
        ) from None
    code = "\n".join(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    assignments = [node for node in ast.parse(code).body if isinstance(node, ast.Assign)]
    return {ast.unparse(node.targets[0]): _literal(ast.unparse(node.value)) for node in assignments}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _convert(name: str, text: str, default: Any) -> Any:
    """A value from the command line, as the kind of thing that the parameter's default is."""
    if isinstance(default, str):
        return text
    value = _literal(text)
    if isinstance(default, list):
        parts = value if isinstance(value, list | tuple) else text.strip("[]").split(",")
        return [
            _literal(each.strip()) if isinstance(each, str) else each
            for each in parts
            if each != ""
        ]
    kinds = {bool: (bool,), int: (int,), float: (int, float), dict: (dict,)}.get(type(default))
    if kinds and type(value) not in kinds:
        raise HatelibError(f"The parameter {name} takes a value like {default!r}, not {text!r}.")
    return value


def make_plan(
    root: Path, names: Sequence[str], choices: Mapping[str, str], overrides: Mapping[str, str]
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
    for data, file in _DATA.values():
        if file in chosen:
            chosen[file] = str(Path(chosen[file]).expanduser().resolve())
            chosen.setdefault(data, "own")
    studies = [study for study, (data, _) in _DATA.items() if data in chosen] or list(_DATA)
    everything = [name for name, (study, _) in NOTEBOOKS.items() if study in (*studies, "both")]
    asked = [_resolve(name) for name in names] or everything
    paths = {
        name: root / "notebooks" / f"{name}.ipynb"
        for name in NOTEBOOKS
        if name in _with_upstream(asked)
    }
    defaults = {name: declared(path) for name, path in paths.items()}

    known = sorted({*SETTING_NAMES, *(name for each in defaults.values() for name in each)})
    for name in overrides.keys() - set(known):
        close = difflib.get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The parameters are {', '.join(known)}."
        raise HatelibError(f"Unknown parameter {name!r}. {hint}")
    settings = {name: _literal(text) for name, text in overrides.items() if name in SETTING_NAMES}

    jobs = []
    for name, path in paths.items():
        given = {
            key: text for key, text in {**chosen, **overrides}.items() if key in defaults[name]
        }
        parameters = {key: _convert(key, text, defaults[name][key]) for key, text in given.items()}
        if settings:
            parameters["settings"] = settings
        study = NOTEBOOKS[name][0]
        home = studies[0] if study == "both" else study
        workspace = Workspace(
            chosen.get("profile", "standard"),
            chosen.get(_DATA[home][0], ""),
            chosen.get("variant", ""),
            parameters.get("settings"),
            study=home,
        )
        jobs.append(Job(path, study, parameters, workspace, name in asked))
    return jobs


def ready(waiting: Sequence[Job], running: Sequence[Job]) -> list[Job]:
    """The waiting jobs that wait for no other, the most urgent first."""
    unfinished = {job.number for job in (*waiting, *running)}
    # 00 reports on all the others. Beside 02, 09 would only wait for the same baselines.
    also_after = {"00": unfinished - {"00"}, "09": {"02"}}
    free = [
        job
        for job in waiting
        if unfinished.isdisjoint({*NOTEBOOKS[job.source.stem][1], *also_after.get(job.number, ())})
    ]
    return sorted(free, key=lambda job: job.number not in _URGENT)


def estimate(jobs: Sequence[Job], device: str) -> str:
    """A rough time for some jobs under the paper profile, with nothing cached."""
    texts = 1e6 * sum(_PAPER_TEXTS.get(job.number, 0) for job in jobs)
    rate = _CPU_RATE if device == "CPU" else _GPU_RATE
    message = (
        f"The paper profile fine-tunes on about {texts / 1e6:.1f} million texts in all, with the "
        f"default data and settings. At an assumed {rate} a second on this {device}, that is "
        f"about {texts / rate / 3600:,.0f} hours. It resumes if it is interrupted."
    )
    if device == "CPU":
        message += " No GPU was found: for a CPU, press Ctrl-C and use the standard profile."
    return message
