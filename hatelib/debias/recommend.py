"""Choosing the method to recommend, on validation rows alone, and saying what a method did."""

from collections.abc import Mapping

import pandas as pd
from scipy.stats import binom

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


def leads(experiment: Experiment, methods: Mapping[str, Method], points: float) -> pd.DataFrame:
    """How each method treats benign AAE validation texts, beside the baseline at the same recall.

    `spared` are flagged by the baseline alone, and `added` by the method alone. The lead is `clear`
    if a sign test, corrected for the number of methods, says that it is not chance.
    """

    def flags(method: Method) -> pd.Series:
        rows = pd.concat(run.validation for run in _below(baselines, experiment, method, points))
        benign = rows[rows["dialect"].eq(experiment.corpus.groups[0]) & ~rows["toxic"]]
        return benign["prediction"].isin(experiment.corpus.scheme.toxic)

    baselines = experiment.runs(Baseline())
    control, found = flags(Baseline()), {name: flags(each) for name, each in methods.items()}
    table = pd.DataFrame(
        [((control > each).sum(), (control < each).sum()) for each in found.values()],
        index=list(found),
        columns=["spared", "added"],
    )
    chance = binom.cdf(table["added"], table["spared"] + table["added"], 0.5)
    return table.assign(clear=chance * len(methods) < 0.05)


def direction(change: pd.Series) -> str:
    """In a word, how a false-positive rate changed, given its paired interval."""
    return "better" if change["high"] < 0 else "worse" if change["low"] > 0 else "no clear change"
