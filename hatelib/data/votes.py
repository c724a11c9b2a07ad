"""The votes of three groups who judged some of Davidson's tweets again."""

import numpy as np
import pandas as pd
from scipy.special import expit

from hatelib.data import sources
from hatelib.data.cleaning import clean, gist
from hatelib.data.corpora import Corpus

# Groups 1, 2 and 3 of Röttger, Vidgen, Hovy and Pierrehumbert (2022), by what each was told.
INSTRUCTIONS = ("own opinion", "guidelines", "a short definition")


def _generated(tweets: pd.DataFrame, effect: float) -> pd.DataFrame:
    """Guidelines lower the log-odds of a hateful vote on the first dialect by `effect`."""
    chosen = pd.concat(tweets[tweets["label"] == each][:100] for each in ("furious", "calm"))
    rows = pd.MultiIndex.from_product(
        [chosen.index, INSTRUCTIONS, range(20)], names=["row", "told", "annotator"]
    ).to_frame(index=False)
    rows = rows.join(chosen["label"].eq("furious").rename("was_hateful"), on="row")
    guided = rows["told"].eq("guidelines") & rows["row"].map(chosen["dialect"]).eq("AAE")
    odds = 2 * rows["was_hateful"] - 1 - effect * guided
    return rows.assign(hateful=np.random.default_rng(0).random(len(rows)) < expit(odds))


def _published(tweets: pd.DataFrame) -> pd.DataFrame:
    sample = pd.read_csv(sources.fetch("annotation_paradigms/davidson_200_sample.csv"), index_col=0)
    # The sample has ids of its own, so its tweets are found in the corpus by their letters.
    gists = tweets["text"].map(gist).drop_duplicates()
    found = sample["text_clean"].str.replace("[URL]", "").map(clean).map(gist)
    about = {
        "row": found.map(pd.Series(gists.index, gists)),
        "was_hateful": sample["orig_label"].eq("hateful"),
    }
    groups = [
        pd.read_csv(sources.fetch(f"annotation_paradigms/annotations_g{number}.csv"))
        .drop(columns="text")
        .melt("id", var_name="annotator")
        .assign(told=told)
        for number, told in enumerate(INSTRUCTIONS, start=1)
    ]
    rows = pd.concat(groups, ignore_index=True).join(pd.DataFrame(about), on="id")
    return rows.assign(hateful=rows["value"].eq("Hateful")).drop(columns=["id", "value"])


def votes_by_instruction(corpus: Corpus, *, effect: float = 1.5) -> pd.DataFrame:
    """A row a vote: the tweet's `row` and `dialect`, the `annotator` and what they were `told`.

    `hateful` is the vote, and `was_hateful` the corpus's own label. `effect` is the demo's.
    """
    tweets = corpus.tweets
    rows = _generated(tweets, effect) if corpus.name == "generated" else _published(tweets)
    return rows.join(tweets["dialect"], on="row")
