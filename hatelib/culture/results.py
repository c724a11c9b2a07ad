"""From predictions to tables: scores for each split, and intervals that resample posts."""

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


def split_scores(predictions: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """A row for each protocol, model, seed and metric."""
    rows = []
    for key, part in predictions.groupby(["protocol", "model", "seed"], sort=False):
        scores = rates.scores(np.bincount(_cell(part), minlength=4).reshape(2, 2), BINARY)
        rows += [(dataset, *key, metric, float(scores[metric])) for metric in METRICS]
    return pd.DataFrame(rows, columns=["dataset", "protocol", "model", "seed", "metric", "value"])


def mean_and_sd(scores: pd.DataFrame) -> pd.DataFrame:
    """`split_scores` summarised over seeds, with a `text` such as "77.2 ± 0.5"."""
    if "sd" not in scores:
        groups = scores.groupby(["protocol", "model", "metric"], sort=False)["value"]
        scores = groups.agg(value="mean", sd="std").reset_index()
    spread = scores["sd"].map(lambda sd: "" if pd.isna(sd) else f" ± {100 * sd:.1f}")
    return scores.assign(text=scores["value"].map(lambda value: f"{100 * value:.1f}") + spread)


def _interval(rows: pd.DataFrame, outcome: pd.Series) -> tuple[float, float, float, int]:
    """The mean over splits of an outcome's mean, resampling posts across all the splits at once."""
    by_post = outcome.groupby([rows["post"], rows["seed"]])
    totals, sizes = (
        each.unstack(fill_value=0).to_numpy(float) for each in (by_post.sum(), by_post.size())
    )
    posts = len(totals)
    draws = np.random.default_rng(0).multinomial(posts, np.full(posts, 1 / posts), RESAMPLES)
    resampled = np.nanmean(rates.ratio(draws @ totals, draws @ sizes), axis=1)
    return float((totals.sum(0) / sizes.sum(0)).mean()), *percentiles(resampled), len(rows)


def accuracies(predictions: pd.DataFrame, versus: str = "") -> pd.DataFrame:
    """Each model's accuracy with a 95% interval, or its paired lead over `versus`."""
    scored = predictions.assign(correct=_cell(predictions).isin([0, 3]).astype(int).to_numpy())
    table = []
    for (protocol, model), rows in scored.groupby(["protocol", "model"], sort=False):
        if model == versus:
            continue
        if versus:
            other = pick(scored, protocol=protocol, model=versus)[["seed", "record", "correct"]]
            rows = rows.merge(other, on=["seed", "record"], suffixes=("", "_other"))
            rows["correct"] -= rows["correct_other"]
        if len(rows):
            table.append((protocol, model, *_interval(rows, rows["correct"])))
    return pd.DataFrame(table, columns=["protocol", "model", "value", "low", "high", "n"])
