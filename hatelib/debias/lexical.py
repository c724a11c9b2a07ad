"""How much of a gap in false positives comes with a few words that are nearly always toxic."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from hatelib.debias.experiment import Experiment, Run
from hatelib.metrics.intervals import wilson


def holds_loaded_word(
    texts: pd.Series, known: pd.Series, toxic: pd.Series, share: float = 0.9, least: int = 20
) -> pd.Series:
    """Whether each text has a word found in `least` or more known texts, `share` of them toxic."""
    words = CountVectorizer(binary=True, token_pattern=r"\w+|[^\w\s]")
    holds = words.fit_transform(known)
    seen, in_toxic = (holds.T @ rows for rows in (np.ones(len(known)), toxic.to_numpy(float)))
    loaded = (seen >= least) & (in_toxic >= share * seen)
    return pd.Series(words.transform(texts) @ loaded.astype(int) > 0, texts.index)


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
        loaded = holds_loaded_word(texts[benign.index], texts[known.index], known["toxic"])
        folds.append(benign.assign(loaded=loaded))
    rows = pd.concat(folds).rename(columns={"dialect": "group"})
    flagged = rows["prediction"].isin(corpus.scheme.toxic)
    table = flagged.groupby([rows["group"], rows["loaded"]]).agg(flagged="sum", n="size")
    low, high = zip(*map(wilson, table["flagged"], table["n"]), strict=True)
    return table.assign(value=table["flagged"] / table["n"], low=low, high=high).reset_index()
