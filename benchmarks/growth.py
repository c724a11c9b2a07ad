"""How time and memory grow with the data. `run.py growth` runs each case in a process."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import work

from hatelib import Workspace
from hatelib.culture import CultureExperiment, CultureMF, IdLogistic, MixedEffects
from hatelib.data import annotations, demo
from hatelib.data.corpora import Corpus, load_corpus
from hatelib.data.sampling import make_splits
from hatelib.dialect.corpus import prepare
from hatelib.encoder.encoder import SHARD
from hatelib.profiles import get_profile
from hatelib.runs.store import RunStore


def dialect_demo(rows: int, store: RunStore) -> float:
    """The dialect paper's three methods on generated tweets."""
    from hatelib.debias import Baseline, Beutel, Experiment, Results, Xia

    def run() -> None:
        corpus = prepare(Corpus("generated", demo.tweets(rows), demo.SCHEME))
        splits = make_splits(corpus.tweets, 2, 0)
        experiment = Experiment(corpus, splits, get_profile("demo"), store)
        pooled = [experiment.predictions(each) for each in (Baseline(), Xia(), Beutel())]
        Results(corpus, pd.concat(pooled)).table()

    return work.timed(run)


def culture_demo(rows: int, store: RunStore) -> float:
    """Three culture models on generated judgements, from more people of more posts."""
    table = demo.annotations(posts=rows * 120 // 4500, annotators=rows // 30)
    data = annotations.build("generated", table, table[["region", "drink", "shift"]], [])
    experiment = CultureExperiment(data, get_profile("demo"), store)
    experiment.task("annotation", 0).embeddings()
    models = (CultureMF(), IdLogistic(), MixedEffects())
    return work.timed(lambda: [experiment.run(each, "annotation", 0) for each in models])


def crehate_matrix(rows: int, store: RunStore) -> float:
    """One split's matrix, built and factorised, for the posts that hold this many judgements."""
    data = annotations.load_annotations()
    data = replace(data, records=data.records.sort_values("post", kind="stable")[:rows])
    task = CultureExperiment(data, get_profile("standard"), store).task("annotation", 0)
    return work.timed(lambda: CultureMF().represent(task))


def large_corpus(rows: int, store: RunStore) -> float:
    """One fold of the standard baseline on Davidson, repeated up to this many tweets.

    Repeats of a shard share its trunk states, and so does the study. So after `make all` the time
    leaves out the trunk, which holds one shard in memory whatever the size of the corpus.
    """
    from hatelib.debias import Baseline, Experiment

    states = Workspace().store.folder / "states"
    states.mkdir(parents=True, exist_ok=True)
    (store.folder / "states").symlink_to(states)

    def run() -> None:
        corpus = load_corpus()
        repeated = np.arange(rows) % (len(corpus.tweets) // SHARD * SHARD)
        tweets = corpus.tweets.iloc[repeated].reset_index(drop=True)
        corpus = prepare(replace(corpus, tweets=tweets))
        splits = make_splits(corpus.tweets, 3, 0)
        Experiment(corpus, splits, get_profile("standard"), store).run(Baseline())

    return work.timed(run)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as folder:
        print(globals()[sys.argv[1]](int(sys.argv[2]), RunStore(Path(folder).resolve())))
