"""Tables of what each fold chose on its validation rows, and of what it chose from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from hatelib.debias.experiment import Experiment, Run
from hatelib.debias.method import Method

Grid = Sequence[Mapping[str, str]]


def by_fold(
    experiment: Experiment, candidates: Sequence[Method], grid: Grid, read: Callable[[Run], Any]
) -> pd.DataFrame:
    """Something about the run that each fold chose, with a row for each cell of a grid."""
    rows = [list(map(read, experiment.runs(candidates, **cell))) for cell in grid]
    table = pd.DataFrame(rows, pd.MultiIndex.from_frame(pd.DataFrame(list(grid))))
    return table.add_prefix("fold ")


def rate_and_round(run: Run) -> str:
    """The learning rate of a run of Xia's method, and the round that it kept."""
    kept = run.history.dropna(subset="kept")["round"].item()
    return f"rate {vars(run.method.trained_by())['rate']:g}, round {kept}"


def xia_curves(histories: Mapping[float, pd.DataFrame]) -> pd.DataFrame:
    """Validation scores by round, with a `line` for each rate and for the adversary's recovery."""
    metrics, tables = ["adversary_balanced_accuracy", "macro_f1", "fpr_aae"], []
    for rate, history in histories.items():
        for line, rows, shown in (
            (f"rate {rate:g}, after step 3", history.query("phase != 'adversary'"), metrics),
            (f"rate {rate:g}, after step 2", history.query("phase == 'adversary'"), metrics[:1]),
        ):
            tables.append(rows.melt("round", shown, "metric").assign(line=line))
    return pd.concat(tables)


def sweep(experiment: Experiment, methods: Mapping[float, Method], setting: str) -> pd.DataFrame:
    """Validation scores along a setting: their mean over the folds, and their range."""
    rows = [
        (metric, sampling, value, run.validation_scores[metric])
        for sampling in ("biased", "matched")
        for value, method in methods.items()
        for run in experiment.runs(method, sampling=sampling)
        for metric in ("fpr_aae", "fpr_wae", "macro_f1")
    ]
    keys = ["metric", "sampling", setting]
    scores = pd.DataFrame(rows, columns=[*keys, "value"]).groupby(keys, sort=False)["value"]
    return scores.agg(value="mean", low="min", high="max").reset_index()
