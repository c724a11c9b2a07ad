import pandas as pd
import pytest

from hatelib import HatelibError
from hatelib.data import demo
from hatelib.data.corpora import Corpus
from hatelib.data.sampling import check_cells, make_splits
from hatelib.dialect.corpus import prepare


@pytest.fixture(scope="module")
def tweets():
    made = demo.tweets(900)
    repeats = made.head(200).assign(raw=lambda rows: rows["raw"] + " https://example.org/b")
    retweets = made[200:400].assign(
        raw=lambda rows: "RT @zoë@pal: " + rows["raw"].str.upper() + "!! 42"
    )
    unknown = pd.DataFrame({"raw": ["qq", "rr"], "label": "calm"})
    rows = pd.concat([made, repeats, retweets, unknown], ignore_index=True)
    return prepare(Corpus("generated", rows, demo.SCHEME)).tweets


@pytest.mark.parametrize("seed", range(4))
def test_splits_keep_their_promises(tweets, seed):
    splits = make_splits(tweets, 3, seed).join(tweets, on="row")
    assert sorted(splits.query("part == 'test'")["row"]) == list(tweets.index)
    assert splits.groupby(["fold", "text"])["part"].nunique().max() == 1
    parts = splits.pivot(index="row", columns="fold", values="part").to_numpy()
    assert (parts[200:400] == parts[1100:1300]).all()
    assert not splits.query("part != 'train'")[["natural", "biased", "matched"]].any(axis=None)
    for _, fold in splits.groupby("fold"):
        natural, biased, matched = (
            pd.crosstab(fold["label"][fold[name]], fold["dialect"][fold[name]])
            for name in ("natural", "biased", "matched")
        )
        assert biased.sum().tolist() == [natural.sum().min()] * 2
        assert (biased - natural / natural.sum() * biased.sum()).abs().max(axis=None) <= 1
        assert matched["AAE"].tolist() == matched["WAE"].tolist() == natural.min(axis=1).tolist()


def test_the_seed_decides_the_splits(tweets):
    assert make_splits(tweets, 2, 0).equals(make_splits(tweets, 2, 0))
    assert not make_splits(tweets, 2, 0).equals(make_splits(tweets, 2, 1))


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("dialect != 'AAE'", "No text has the dialect 'AAE'"),
        ("label != 'furious'", "No text has the label 'furious'"),
        ("label != 'calm' or dialect != 'WAE'", "Only 0 distinct WAE texts have the label 'calm'"),
    ],
)
def test_an_empty_dialect_or_class_is_named(tweets, keep, message):
    with pytest.raises(HatelibError, match=message):
        check_cells(tweets.query(keep), ("AAE", "WAE"), demo.SCHEME.classes, 3)
