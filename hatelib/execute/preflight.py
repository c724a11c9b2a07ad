"""Checking, before anything is trained, that every pretrained model can be had."""

from collections.abc import Iterator, Sequence

from hatelib.encoder import hub
from hatelib.errors import HatelibError
from hatelib.execute.plan import Job
from hatelib.papers import table_1
from hatelib.tables.values import listed


def _needed(job: Job) -> Iterator[tuple[str, str]]:
    """Each model that a job's notebook declares, and the setting that does without it."""
    profile, declared = job.workspace.profile, job.notebook.models
    if "model" in declared:
        yield profile.encoder.model, "model=FOLDER"
    if "text_encoder" in declared:
        for model in listed(profile.text_encoder):
            yield model, "text_encoder=FOLDER"
    given = job.notebook.defaults | job.parameters
    if "audited" in declared and profile.name != "demo":
        yield given["audited"], "audited=FOLDER"
    if "table_1" in declared:
        instead = given["language_model"]
        for kind in table_1.choose_models(profile, given["swap"], given["leave_out"], instead):
            for name, model in kind.items():
                setting = "language_model=FOLDER" if model == instead else f"swap={name}=FOLDER"
                yield model, f"{setting} or leave_out={name}"


def check_before_training(jobs: Sequence[Job]) -> None:
    """Name every model that is neither on this machine nor to be had from the hub."""
    needed = sorted({pair for job in jobs for pair in _needed(job)})
    obstacles = {model: hub.obstacle(model) for model in {model for model, _ in needed}}
    lines = [
        f"- {model}: {obstacles[model]} Or put {setting} in PARAMS."
        for model, setting in needed
        if obstacles[model]
    ]
    if lines:
        raise HatelibError(
            "\n".join(
                [
                    "Nothing was trained, because these models cannot be had:",
                    *lines,
                    "FOLDER is a folder that holds a model, or another name on the hub. Separate "
                    "several values by commas. `make figures` and `make demo` need no model.",
                ]
            )
        )
