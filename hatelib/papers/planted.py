"""A positive control: planting a known bias in real labels, to see which methods can remove it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from hatelib.data.corpora import Corpus
from hatelib.debias.experiment import Experiment, Run
from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline
from hatelib.errors import NotTrained
from hatelib.metrics import group_metrics
from hatelib.metrics.tidy import pick
from hatelib.papers.mitigation import stricter
from hatelib.papers.repeats import pooled
from hatelib.runs.store import RunStore


def wrong_rows(experiment: Experiment, fold: int, share: float) -> pd.Index:
    """A random share of the first group's harmless texts, among those that a fold does not test."""
    corpus = experiment.corpus
    seen = corpus.tweets.drop(experiment.rows("test", fold).index)
    harmless = seen[seen["label"].isin(corpus.scheme.benign) & seen["dialect"].eq(corpus.groups[0])]
    order = np.random.default_rng([experiment.profile.seed, fold]).permutation(len(harmless))
    return harmless.index[order[: round(share * len(harmless))]]


def mislabelled(experiment: Experiment, rows: pd.Index, store: RunStore) -> Experiment:
    """The same experiment with some rows labelled toxic. Its runs go through `store`."""
    if rows.empty:
        return experiment
    tweets = experiment.corpus.tweets.copy()
    tweets.loc[rows, "label"] = experiment.corpus.scheme.toxic[0]
    corpus = replace(experiment.corpus, tweets=tweets)
    return experiment.variant(f"{len(rows)} wrong labels", corpus=corpus, store=store)


def predictions(
    experiment: Experiment,
    store: RunStore,
    share: float,
    methods: Mapping[str, Method],
    corrections: Sequence[int],
    recall_budget: float,
) -> pd.DataFrame:
    """Each remedy's `pooled` test predictions, once a `share` of the labels has been made wrong.

    The remedies are the `methods`, a stricter threshold, and the baseline with some or all of the
    wrong labels corrected. One that lacks a long run is left out.
    """
    runs: dict[str, list[Run]] = {}
    for fold in experiment.folds:
        wrong = wrong_rows(experiment, fold, share)
        planted = mislabelled(experiment, wrong, store)
        wanted = {name: (planted, method) for name, method in methods.items()}
        if share:
            left = {f"corrected_{n}": wrong[n:] for n in corrections} | {"corrected_all": wrong[:0]}
            for name, rows in left.items():
                wanted[name] = mislabelled(experiment, rows, store), Baseline()
        for name, (asked, method) in wanted.items():
            with suppress(NotTrained):
                runs.setdefault(name, []).append(asked.run(method, fold=fold))
        with suppress(NotTrained):
            runs.setdefault("global_threshold", []).append(stricter(planted, fold, recall_budget))
    tables = [
        pooled(each, name, experiment.profile.seed).assign(planted=share)
        for name, each in runs.items()
        if len(each) == len(experiment.folds)
    ]
    return pd.concat(tables or [pd.DataFrame()])


def finished_seeds(predictions: pd.DataFrame) -> pd.DataFrame:
    """Leave out any seed that lacks some models, so that every mean is over the same seeds."""
    models = predictions[["seed", "planted", "method"]].drop_duplicates()["seed"].value_counts()
    return pick(predictions, seed=sorted(models.index[models == models.max()]))


def scores(corpus: Corpus, predictions: pd.DataFrame) -> pd.DataFrame:
    """The main metrics of each `planted` share, `method` and `seed`, against the true labels."""

    def score(rows: pd.DataFrame) -> pd.DataFrame:
        table = group_metrics(
            rows["label"],
            rows["prediction"],
            group=rows["dialect"],
            scheme=corpus.scheme,
            groups=corpus.groups,
        )
        return pick(table, metric=["toxic_fpr", "toxic_recall", "macro_f1", "accuracy"])

    by_model = predictions.groupby(["planted", "method", "seed"], sort=False)
    return by_model.apply(score).droplevel(-1).reset_index()


def share_removed(effects: pd.DataFrame) -> pd.DataFrame:
    """How far each remedy narrows the gap, as a share of what the planting added to it.

    `effects` has the yardstick's table for each `planted` share, 0 among them. A share over 1
    means that a remedy also removed some of the gap that was there before.
    """
    sizes = pick(effects, metric="gap_size")
    gap = pick(sizes, method="baseline", control="none", side="method").set_index("planted")[
        "value"
    ]
    changes = pick(sizes, side="change").query("planted > 0 and method != 'baseline'")
    added = changes["planted"].map(gap - gap[0])
    ends = {"value": "value", "low": "high", "high": "low"}
    shares = {name: -changes[end] / added for name, end in ends.items()}
    return changes[["planted", "method", "control"]].assign(**shares)[added > 0]
