"""`train_top` under the first release. run.py puts that commit's package on the path."""

from pathlib import Path

import work
from hatelib.store import RunStore

from hatelib.data.corpora import load_corpus, prepare
from hatelib.data.sampling import make_splits
from hatelib.debias import Baseline, Experiment
from hatelib.profiles import get_profile


def train_top() -> work.Timed:
    corpus, store = prepare(load_corpus()), RunStore(Path("released/runs"))
    splits = make_splits(corpus.tweets, 3, 0)
    experiment = Experiment(corpus, splits, get_profile("standard"), store)
    _ = experiment.states
    return lambda: work.timed(lambda: experiment._train(Baseline(), "all", "natural", 0, False))


if __name__ == "__main__":
    work.serve(globals())
