"""What a command says and checks before it trains: the device, the models, and how much work."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hatelib.encoder import hub
from hatelib.errors import HatelibError
from hatelib.execute.notebooks import find_notebooks
from hatelib.execute.plan import Job
from hatelib.papers import table_1
from hatelib.progress import notice
from hatelib.runs import cluster, device
from hatelib.tables.values import listed
from hatelib.workspace.datasets import open_annotations

# Training a weight also takes its gradient and Adam's two averages.
_COPIES_TO_TRAIN = 4


class _Needed(NamedTuple):
    """A model, the setting that does without it, and how many copies of it a device must hold."""

    model: str
    setting: str
    copies: int = 1
    is_rival: bool = False


def _given(job: Job) -> dict[str, Any]:
    return job.notebook.defaults | job.parameters


def _needed(job: Job) -> Iterator[_Needed]:
    """The models that a job's notebook declares."""
    profile, declared, given = job.workspace.profile, job.notebook.models, _given(job)
    copies = _COPIES_TO_TRAIN if profile.encoder.trainable_layers == "all" else 1
    if "model" in declared:
        yield _Needed(profile.encoder.model, "model=FOLDER", copies)
    if "text_encoder" in declared:
        for model in listed(profile.text_encoder):
            yield _Needed(model, "text_encoder=FOLDER")
    if "audited" in declared and profile.name != "demo":
        yield _Needed(given["audited"], "audited=FOLDER")
    if "table_1" in declared:
        instead = given["language_model"]
        kinds = table_1.choose_models(profile, given["swap"], given["leave_out"], instead)
        for kind, held in zip(kinds, (copies, 1), strict=True):
            for name, model in kind.items():
                setting = "language_model=FOLDER" if model == instead else f"swap={name}=FOLDER"
                yield _Needed(model, f"{setting} or leave_out={name}", held, is_rival=True)


def _obstacle(needed: _Needed, room: int) -> str:
    """Why a model cannot be had, or cannot fit in so many bytes. If neither, nothing."""
    try:
        size = needed.copies * hub.weight_bytes(needed.model)
    except HatelibError as error:
        return str(error)
    too_large = f"It needs at least {size / 1e9:.0f} GB, and the device has {room / 1e9:.0f}."
    return too_large if size > room else ""


def _check_models(jobs: Sequence[Job], room: int) -> None:
    """A rival that cannot be run is only reported. Any other model stops the command."""
    lines: dict[bool, list[str]] = {True: [], False: []}
    for needed in sorted({each for job in jobs for each in _needed(job)}):
        if obstacle := _obstacle(needed, room):
            line = f"- {needed.model}: {obstacle} Or put {needed.setting} in PARAMS."
            lines[needed.is_rival].append(line)
    if rivals := lines[True]:
        notice("\n".join(['These rivals will be reported as "not tested":', *rivals]))
    if others := lines[False]:
        advice = (
            "FOLDER is a folder that holds a model, or another name on the hub. Separate several "
            "values by commas. `make figures` and `make demo` need no model."
        )
        cause = "Nothing was trained, because these models cannot be used:"
        raise HatelibError("\n".join([cause, *others, advice]))


def count_runs(jobs: Sequence[Job]) -> int:
    """The standard runs of some jobs, with those that they share with the notebooks before them.

    Each notebook's metadata has its own number, as an expression of its parameters and profile.
    """
    notebooks = find_notebooks(jobs[0].workspace.root)
    given: Mapping[str, Any] = {k: each for job in jobs for k, each in job.parameters.items()}
    numbers = {job.notebook.number for job in jobs}
    for number in sorted(notebooks, reverse=True):
        if number in numbers:
            earlier = (notebooks[each] for each in notebooks[number].after if each in notebooks)
            numbers |= {each.number for each in earlier if each.study == notebooks[number].study}
    profile = {"profile": jobs[0].workspace.profile}
    runs = 0
    for notebook in (notebooks[each] for each in sorted(numbers)):
        try:
            runs += eval(notebook.runs, {**notebook.defaults, **given, **profile})
        except (NameError, SyntaxError, TypeError) as error:
            notice(f"`runs` in the metadata of {notebook.path.name} is not counted: {error}.")
    return runs


def _paid_requests(job: Job) -> int:
    if not ("table_1" in job.notebook.models and _given(job)["endpoint"]):
        return 0
    records = open_annotations(job.workspace).records
    return table_1.paid_requests(job.workspace.profile, _given(job)["sample_size"], records)


def check_before_training(jobs: Sequence[Job]) -> None:
    """Say what will be done and on which device, or else why it cannot be."""
    name, room = cluster.ask(device.for_training)
    _check_models(jobs, room)
    notice(
        f"Device: {name}. About {count_runs(jobs):,} runs are needed, less any that are stored, "
        f"and at most {sum(map(_paid_requests, jobs)):,} paid requests."
    )
    if name == "CPU" and jobs[0].workspace.profile.name == "paper":
        notice("The paper profile is meant for a GPU, and is very slow on a CPU.")
