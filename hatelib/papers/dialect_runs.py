"""The dialect study's experiment and the paper's methods, for any notebook to ask for."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hatelib.data.sampling import SAMPLINGS
from hatelib.debias.experiment import Experiment
from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline, Beutel, Xia, XiaLast
from hatelib.metrics.tidy import pick
from hatelib.papers.repeats import Methods, gather
from hatelib.profiles import Profile

# The paper trains each method on its two training sets, with all the classes and with two.
PAPER_GRID = tuple(
    {"classes": classes, "sampling": sampling}
    for classes in ("all", "binary")
    for sampling in ("biased", "matched")
)


def paper_methods(
    profile: Profile, strengths: Sequence[float], rates: Sequence[float], **xia: Any
) -> dict[str, Method | Sequence[Method]]:
    """The paper's methods, each as the candidates that a fold chooses among.

    `xia` has any other settings of `Xia`. Under the paper profile, a round takes every row.
    """
    if profile.name == "paper":
        xia["round_rows"] = 0
    xias = [Xia(rate=rate, **xia) for rate in rates]
    return {
        "baseline": Baseline(),
        "xia": xias,
        "xia_last": [XiaLast(each) for each in xias],
        "beutel": [Beutel(strength) for strength in strengths],
    }


def paper_predictions(experiment: Experiment, methods: Methods) -> pd.DataFrame:
    """The pooled test predictions of notebooks 02 to 04.

    Those are the baseline's on every training set, a bag of character n-grams', and the other
    methods' on the paper's grid.
    """
    everything = [
        {"classes": classes, "sampling": sampling}
        for classes in ("all", "binary")
        for sampling in SAMPLINGS
    ]
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=3, sublinear_tf=True)
    bag = make_pipeline(ngrams, LogisticRegression(C=10, max_iter=300))
    tables = [
        gather([experiment], {"baseline": Baseline()}, everything),
        experiment.estimator_predictions(bag, "tfidf").assign(seed=experiment.profile.seed),
    ]
    for name in (each for each in methods if each != "baseline"):
        tables.append(gather([experiment], {name: methods[name]}, PAPER_GRID))
    return pd.concat(tables)


def main_measures(table: pd.DataFrame, groups: tuple[str, str]) -> pd.DataFrame:
    """Each group's harmless texts flagged, and what must not be lost for that."""
    flagged = pick(table, metric="toxic_fpr", group=list(groups))
    return pd.concat([flagged, pick(table, metric=["toxic_recall", "macro_f1"], group="all")])
