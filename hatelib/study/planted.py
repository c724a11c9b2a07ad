"""A positive control: planting a known bias in real labels, to see which methods can remove it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from hatelib.debias.experiment import Experiment, Run, pool
from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline
from hatelib.debias.thresholds import GlobalThreshold
from hatelib.errors import NotTrained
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


def stricter(experiment: Experiment, fold: int, points: float) -> Run:
    """The baseline, with the threshold that gives up `points` of its validation recall."""
    recall = experiment.run(Baseline(), fold=fold).validation_scores["toxic_recall"]
    return experiment.run(GlobalThreshold(recall - points / 100), fold=fold)


def predictions(
    experiment: Experiment,
    store: RunStore,
    share: float,
    methods: Mapping[str, Method],
    corrections: Sequence[int],
    recall_budget: float,
) -> dict[str, pd.DataFrame]:
    """Each remedy's pooled test predictions, once a `share` of the labels has been made wrong.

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
    whole = {name: each for name, each in runs.items() if len(each) == len(experiment.folds)}
    return {name: pool([run.test for run in each], name) for name, each in whole.items()}
