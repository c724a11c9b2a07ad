"""From predictions to tables: scores for each split, and intervals that resample posts."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hatelib.data.labels import BINARY
from hatelib.metrics import rates
from hatelib.metrics.intervals import RESAMPLES, percentiles
from hatelib.metrics.tidy import pick

METRICS = ["accuracy", "macro_precision", "macro_recall", "macro_f1"]


def _cell(rows: pd.DataFrame) -> pd.Series:
    """Each row's place in the confusion matrix. A reply with no answer counts as wrong."""
    predicted = rows["score"].ge(0.5).astype(int).where(rows["score"].notna(), 1 - rows["label"])
    return 2 * rows["label"] + predicted


def right(rows: pd.DataFrame) -> pd.Series:
    """1 for each row whose decision is the annotator's, and 0 for the rest."""
    return _cell(rows).isin([0, 3]).astype(int)


def losses(rows: pd.DataFrame) -> pd.Series:
    """Each row's log loss: minus the logarithm of the probability given to its label."""
    given = rows["score"].where(rows["label"] == 1, 1 - rows["score"])
    return -given.astype(float).clip(1e-6).apply(np.log)


def reliability(rows: pd.DataFrame, bins: int = 10) -> pd.DataFrame:
    """For each tenth of the scale of scores, their mean, and the share of rows that say hate."""
    tenth = (rows["score"] * bins).clip(upper=bins - 1).astype(int).to_numpy()
    return rows.groupby(tenth).agg(
        predicted=("score", "mean"), value=("label", "mean"), n=("label", "size")
    )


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


def interval(
    rows: pd.DataFrame, outcome: pd.Series, unit: str = "post"
) -> tuple[float, float, float, int]:
    """The mean over splits of an outcome's mean, resampling `unit`s across all splits at once."""
    by_post = outcome.groupby([rows[unit], rows["seed"]])
    totals, sizes = (
        each.unstack(fill_value=0).to_numpy(float) for each in (by_post.sum(), by_post.size())
    )
    posts = len(totals)
    draws = np.random.default_rng(0).multinomial(posts, np.full(posts, 1 / posts), RESAMPLES)
    resampled = np.nanmean(rates.ratio(draws @ totals, draws @ sizes), axis=1)
    return float((totals.sum(0) / sizes.sum(0)).mean()), *percentiles(resampled), len(rows)


def accuracies(
    predictions: pd.DataFrame,
    versus: str = "",
    outcome: Callable[[pd.DataFrame], pd.Series] = right,
) -> pd.DataFrame:
    """Each model's mean `outcome` with a 95% interval, or its paired lead over `versus`."""
    scored = predictions.assign(correct=outcome(predictions).to_numpy())
    table = []
    for (protocol, model), rows in scored.groupby(["protocol", "model"], sort=False):
        if model == versus:
            continue
        if versus:
            other = pick(scored, protocol=protocol, model=versus)[["seed", "record", "correct"]]
            rows = rows.merge(other, on=["seed", "record"], suffixes=("", "_other"))
            rows["correct"] -= rows["correct_other"]
        if len(rows):
            table.append((protocol, model, *interval(rows, rows["correct"])))
    return pd.DataFrame(table, columns=["protocol", "model", "value", "low", "high", "n"])
