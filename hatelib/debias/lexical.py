"""How much of a gap in false positives comes with a few words that are nearly always toxic."""

import pandas as pd

from hatelib.debias.experiment import Experiment, Run
from hatelib.dialect.words import holds, loaded_words
from hatelib.metrics.intervals import wilson


def fpr_by_loaded_word(experiment: Experiment, runs: list[Run]) -> pd.DataFrame:
    """Each group's FPR on the benign test texts that are `loaded`, and on the rest.

    Words are judged on the second group's training rows. In a first group that is mostly toxic,
    its everyday words would look loaded too.
    """
    corpus, folds = experiment.corpus, []
    texts = corpus.tweets["text"]
    for run in runs:
        train = experiment.rows("natural", run.fold)
        known, benign = train[train["dialect"].eq(corpus.groups[1])], run.test.query("not toxic")
        loaded = holds(texts[benign.index], loaded_words(texts[known.index], known["toxic"]))
        folds.append(benign.assign(loaded=loaded))
    rows = pd.concat(folds).rename(columns={"dialect": "group"})
    flagged = rows["prediction"].isin(corpus.scheme.toxic)
    table = flagged.groupby([rows["group"], rows["loaded"]]).agg(flagged="sum", n="size")
    low, high = zip(*map(wilson, table["flagged"], table["n"]), strict=True)
    return table.assign(value=table["flagged"] / table["n"], low=low, high=high).reset_index()
