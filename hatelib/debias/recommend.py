"""Choosing the method to recommend, on validation rows alone, and saying what a method did."""

import dataclasses
from collections.abc import Sequence

import pandas as pd

from hatelib.debias.experiment import Experiment, Run
from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline, choose
from hatelib.debias.thresholds import GlobalThreshold
from hatelib.errors import HatelibError


def spend_recall(experiment: Experiment, methods: Sequence[Method], points: float) -> list[Run]:
    """In each fold, the best of `methods` once its threshold gives up `points` of recall.

    All are moved to the same validation recall, so none can win by merely flagging less. One
    that flags more benign WAE than the baseline is out, unless they all do.
    """
    chosen = []
    for fold in experiment.folds:
        baseline = experiment.run(Baseline(), fold=fold).validation_scores
        recall = baseline["toxic_recall"] - points / 100
        runs = [experiment.run(GlobalThreshold(recall, each), fold=fold) for each in methods]
        runs = [
            run for run in runs if run.validation_scores["fpr_wae"] <= baseline["fpr_wae"]
        ] or runs
        chosen.append(runs[choose([run.validation_scores for run in runs], baseline)])
    return chosen


def direction(change: pd.Series) -> str:
    """In a word, how a false-positive rate changed, given its paired interval."""
    return "better" if change["high"] < 0 else "worse" if change["low"] > 0 else "no clear change"


def to_fields(method: Method) -> dict[str, object]:
    """A built-in method as something that JSON can hold."""
    fields = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
    plain = {
        key: to_fields(value) if isinstance(value, Method) else value
        for key, value in fields.items()
    }
    return {"method": type(method).__name__, **plain}


def from_fields(fields: dict[str, object]) -> Method:
    """The inverse of `to_fields`."""
    from hatelib import debias

    settings = {
        key: from_fields(value) if isinstance(value, dict) else value
        for key, value in fields.items()
    }
    name = str(settings.pop("method"))
    if name not in debias.__all__:
        raise HatelibError(
            f"{name} is not a built-in method. Define it in this notebook, and use it directly."
        )
    return getattr(debias, name)(**settings)
