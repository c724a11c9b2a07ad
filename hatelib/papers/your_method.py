"""Trying a method that a notebook spells out, and that a reader may have edited."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from hatelib.data import demo
from hatelib.data.corpora import Corpus
from hatelib.data.sampling import make_splits
from hatelib.debias.experiment import Experiment
from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline
from hatelib.debias.results import Results
from hatelib.dialect.corpus import prepare
from hatelib.metrics.tidy import pick, wide
from hatelib.papers.dialect_runs import main_measures
from hatelib.profiles import get_profile
from hatelib.runs.store import RunStore


def same_on_a_toy(yours: Method, original: Method) -> bool:
    """Whether two methods have the same settings, and train a tiny network to the same answers."""
    if vars(yours) != vars(original):
        return False
    corpus = prepare(Corpus("toy", demo.with_votes(demo.tweets(800)), demo.SCHEME), "generated")
    profile = get_profile("demo", {"max_length": 16, "epochs": 8})
    with tempfile.TemporaryDirectory() as folder:
        toy = Experiment(corpus, make_splits(corpus.tweets, 2, 0), profile, RunStore(Path(folder)))
        first, second = toy.run(yours), toy.run(original)
    same_scores = np.allclose(first.test["toxic_score"], second.test["toxic_score"], atol=1e-5)
    same_decisions = first.test["prediction"].equals(second.test["prediction"])
    return bool(same_scores) and same_decisions and first.history.equals(second.history)


def beside_the_original(
    experiment: Experiment, yours: Method, original: Method, sampling: str = "natural"
) -> pd.DataFrame:
    """The test scores of the baseline, hatelib's method and yours, which is trained if need be."""
    methods = {"baseline": Baseline(), original.name: original, "Yours": yours}
    predictions = pd.concat(
        experiment.predictions(method, sampling=sampling).assign(method=name)
        for name, method in methods.items()
    )
    pooled = pick(Results(experiment.corpus, predictions).table(), fold="all")
    return wide(main_measures(pooled, experiment.corpus.groups), "method", ["metric", "group"])
