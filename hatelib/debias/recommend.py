"""Choosing the method to recommend, on validation rows alone, and saying what a method did."""

from collections.abc import Mapping

import pandas as pd

from hatelib.debias.experiment import Experiment, Run
from hatelib.debias.method import Method
from hatelib.debias.papers import TOLERANCE, Baseline
from hatelib.debias.thresholds import GlobalThreshold


def spend_recall(experiment: Experiment, method: Method, points: float) -> list[Run]:
    """A method's runs, each with a threshold `points` under the baseline's validation recall."""
    return _below(experiment.runs(Baseline()), experiment, method, points)


def _below(
    baselines: list[Run], experiment: Experiment, method: Method, points: float
) -> list[Run]:
    return [
        experiment.run(
            GlobalThreshold(baseline.validation_scores["toxic_recall"] - points / 100, method),
            fold=baseline.fold,
        )
        for baseline in baselines
    ]


def rank(experiment: Experiment, methods: Mapping[str, Method], points: float) -> pd.DataFrame:
    """Methods' validation scores, averaged over the folds, with the lowest AAE FPR first.

    All are moved to the same recall, so none can win by merely flagging less. One that flags more
    benign WAE than the baseline, or loses two points of its macro-F1, goes last.
    """

    def mean(runs: list[Run]) -> pd.Series:
        return pd.DataFrame(run.validation_scores for run in runs).mean().round(6)

    baselines = experiment.runs(Baseline())
    baseline = mean(baselines)
    table = pd.DataFrame(
        {name: mean(_below(baselines, experiment, each, points)) for name, each in methods.items()}
    ).T
    table["eligible"] = table["fpr_wae"].le(baseline["fpr_wae"]) & table["macro_f1"].ge(
        baseline["macro_f1"] - TOLERANCE
    )
    return table.sort_values(["eligible", "fpr_aae", "macro_f1"], ascending=[False, True, False])


def direction(change: pd.Series) -> str:
    """In a word, how a false-positive rate changed, given its paired interval."""
    return "better" if change["high"] < 0 else "worse" if change["low"] > 0 else "no clear change"
