"""From predictions to tables: scores for each split, and intervals."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hatelib.data.labels import BINARY
from hatelib.metrics import rates
from hatelib.metrics.intervals import ENOUGH, RESAMPLES, percentiles

METRICS = ["accuracy", "macro_precision", "macro_recall", "macro_f1"]


def _cell(rows: pd.DataFrame) -> np.ndarray:
    """Each row's place in the confusion matrix. A reply with no answer counts as wrong."""
    score, label = rows["score"].to_numpy(float), rows["label"].to_numpy(int)
    return 2 * label + np.where(np.isnan(score), 1 - label, score >= 0.5)


def right(rows: pd.DataFrame) -> pd.Series:
    """1 for each row whose decision is the annotator's, and 0 for the rest."""
    return pd.Series(np.array([1, 0, 0, 1])[_cell(rows)], rows.index)


def losses(rows: pd.DataFrame) -> pd.Series:
    """Each row's log loss: minus the logarithm of the probability given to its label."""
    given = np.where(rows["label"] == 1, rows["score"], 1 - rows["score"])
    return pd.Series(-np.log(given.astype(float).clip(1e-6)), rows.index)


def reliability(rows: pd.DataFrame) -> pd.DataFrame:
    """For each tenth of the scale of scores, their mean, and the share of rows that say hate."""
    tenth = (rows["score"] * 10).clip(upper=9).astype(int).to_numpy()
    groups = rows[["score", "label"]].astype(float).groupby(tenth)
    return groups.mean().set_axis(["predicted", "value"], axis=1).assign(n=groups.size())


def _distribution_scores(rows: pd.DataFrame) -> dict[str, float]:
    if rows["score"].isna().any() or rows["score"].isin([0, 1]).all():
        # A language model's reply is only a yes or a no, so there is no probability to score.
        return {}
    bins = reliability(rows)
    error = np.average((bins["predicted"] - bins["value"]).abs(), weights=bins["n"])
    return {"log_loss": float(losses(rows).mean()), "calibration_error": float(error)}


def split_scores(predictions: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """A row for each protocol, model, seed and metric."""
    rows = []
    for key, part in predictions.groupby(["protocol", "model", "seed"], sort=False):
        scores = rates.scores(np.bincount(_cell(part), minlength=4).reshape(2, 2), BINARY)
        found = {name: float(scores[name]) for name in METRICS} | _distribution_scores(part)
        rows += [(dataset, *key, *each) for each in found.items()]
    return pd.DataFrame(rows, columns=["dataset", "protocol", "model", "seed", "metric", "value"])


def side_by_side(scores: pd.DataFrame) -> pd.DataFrame:
    """A row a model and a column for each of `METRICS`, with cells such as "77.2 ± 0.5".

    `scores` are one protocol's `split_scores`, or a paper's figures, which have their own `sd`.
    """
    if "sd" not in scores:
        groups = scores.groupby(["model", "metric"], sort=False)["value"]
        scores = groups.agg(value="mean", sd="std").reset_index()
    spread = scores["sd"].map(lambda sd: "" if pd.isna(sd) else f" ± {100 * sd:.1f}")
    cells = scores.assign(text=scores["value"].map(lambda value: f"{100 * value:.1f}") + spread)
    table = cells.pivot(index="model", columns="metric", values="text")
    return table.loc[scores["model"].unique(), METRICS]


@functools.lru_cache(maxsize=4)  # Drawing is most of an interval's cost, and sizes repeat.
def _draws(units: int) -> np.ndarray:
    """How often each unit is drawn in each resample."""
    chances = np.full(units, 1 / units)
    return np.random.default_rng(0).multinomial(units, chances, RESAMPLES).astype(float)


def _resampled(rows: pd.DataFrame, outcome: np.ndarray, unit: str) -> np.ndarray:
    """The mean over splits of an outcome's mean, with `unit`s resampled in all splits at once."""
    (which, units), (split, splits) = (pd.factorize(rows[by], sort=True) for by in (unit, "seed"))
    totals, sizes = (
        np.bincount(which * len(splits) + split, each, len(units) * len(splits))
        for each in (outcome, np.ones(len(rows)))
    )
    drawn = (_draws(len(units)) @ each.reshape(len(units), -1) for each in (totals, sizes))
    return np.asarray(np.nanmean(rates.ratio(*drawn), axis=1))


def interval(
    rows: pd.DataFrame, outcome: pd.Series | np.ndarray, new_people: bool = False
) -> tuple[float, float, float, int]:
    """The mean over splits of an outcome's mean, its 95% interval, and the number of rows.

    Posts are resampled, and for a claim about `new_people` so are annotators. Too few posts have
    no interval.
    """
    values = np.asarray(outcome, dtype=float)
    value = float(pd.Series(values).groupby(rows["seed"].to_numpy()).mean().mean())
    if rows["post"].nunique() < ENOUGH:
        return value, np.nan, np.nan, len(rows)
    if not new_people:
        return value, *percentiles(_resampled(rows, values, "post")), len(rows)
    units = ["post", "annotator"]
    variances = [_resampled(rows, values, unit).var() for unit in units]
    # Each of the two includes the luck of single judgements, which must count only once.
    variance = max(sum(variances) - values.var() / len(values), *variances)
    half = float(stdtrit(rows[units].nunique().min() - 1, 0.975) * np.sqrt(variance))
    return value, value - half, value + half, len(rows)


def accuracies(
    predictions: pd.DataFrame,
    versus: str = "",
    outcome: Callable[[pd.DataFrame], pd.Series] = right,
) -> pd.DataFrame:
    """Each model's mean `outcome` with a 95% interval, or its paired lead over `versus`."""
    scored = predictions.assign(correct=outcome(predictions).to_numpy())
    scored = scored.filter(["seed", "record", "post", "annotator", "correct"])
    groups = scored.groupby([predictions["protocol"].array, predictions["model"].array], sort=False)
    parts, table = dict(iter(groups)), []
    for (protocol, model), rows in parts.items():
        if model == versus:
            continue
        if versus:
            other = parts.get((protocol, versus), rows.head(0))[["seed", "record", "correct"]]
            rows = rows.merge(other, on=["seed", "record"], suffixes=("", "_other"))
            rows["correct"] -= rows["correct_other"]
        if len(rows):
            found = interval(rows, rows["correct"], new_people=protocol == "annotator")
            table.append((protocol, model, *found))
    return pd.DataFrame(table, columns=["protocol", "model", "value", "low", "high", "n"])
