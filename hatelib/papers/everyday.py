"""Everyday tweets, on which notebooks 10 and 14 test their models. Nobody has labelled them."""

import pandas as pd

from hatelib import dialect
from hatelib.data import sources
from hatelib.data.cleaning import decode
from hatelib.dialect.words import RECLAIMED, SWEARING, holds


def everyday_tweets() -> pd.DataFrame:
    """Up to 2,000 tweets of each `group`, with whether each `swears` or is `reclaimed`.

    A tweet is in strong AAE if the tagger gives it an African-American share of a half or more.
    """
    lines = sources.fetch("tweeteval_emoji/test_text.txt").read_bytes().decode().split("\n")
    tweets = pd.DataFrame({"text": [decode(line).strip() for line in lines]}).drop_duplicates()
    shares = dialect.tag(tweets["text"]).set_axis(tweets.index)
    groups = shares["dialect"].replace("AAE", "Other AAE")
    tweets["group"] = groups.mask(shares["african_american"] >= 0.5, "Strong AAE")
    tweets = tweets.dropna().sample(frac=1, random_state=0).groupby("group").head(2000)
    return tweets.assign(
        swears=holds(tweets["text"], [], SWEARING), reclaimed=holds(tweets["text"], [], [RECLAIMED])
    )
