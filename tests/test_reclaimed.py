"""The detector's cure for flagging the reclaimed n-word, and its answers to new texts."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hatelib.detector.experiment import DetectorExperiment
from hatelib.detector.methods import ReclaimedCopies
from hatelib.detector.recipes import Draw, Recipe
from hatelib.detector.reclaimed import WORD, as_address, as_target
from hatelib.detector.texts import misleading
from hatelib.dialect.words import RECLAIMED, holds
from hatelib.profiles import get_profile


def made(counts):
    """So many texts of each part, corpus and kind, with the word or without it."""
    rows = [key for key, count in counts.items() for _ in range(count)]
    texts = pd.DataFrame(rows, columns=["part", "corpus", "kind", "reclaimed"])
    texts = texts.assign(text=[f"text {at}" for at in texts.index], disputed=True)
    return texts.assign(misleading=misleading(texts))


def counted(rows):
    return rows.groupby(["part", "corpus", "kind", "reclaimed"]).size().to_dict()


def test_mending_leaves_validation_with_the_training_tweets_share_of_hate():
    untouched = {
        ("train", "davidson", "hate", True): 10,
        ("train", "davidson", "offensive", True): 40,
        ("validation", "davidson", "offensive", True): 12,
        ("validation", "davidson", "hate", False): 5,
        ("validation", "mhs", "hate", False): 5,
        ("test", "davidson", "hate", True): 50,
    }
    of_mhs = {("train", "mhs", "hate", True): 4, ("validation", "mhs", "harmless", True): 2}
    texts = made(untouched | of_mhs | {("validation", "davidson", "hate", True): 20})
    surplus = {("validation", "davidson", "hate", True): 20 - 12 * 10 // 40}
    assert counted(texts[texts["misleading"]]) == of_mhs | surplus


def test_a_mended_recipe_takes_each_use_once_and_none_that_misleads():
    wanted = {
        ("train", "davidson", "hate", True): 7,
        ("train", "davidson", "offensive", True): 30,
        ("train", "mhs", "hate", False): 3,
    }
    unwanted = {
        ("train", "davidson", "harmless", True): 2,
        ("train", "davidson", "offensive", False): 9,
        ("train", "mhs", "hate", True): 6,
        ("test", "davidson", "hate", True): 4,
    }
    draws = (
        Draw("davidson", 2, ("hate",)),
        Draw("davidson", 5, ("offensive",), with_disputed=False),
        Draw("mhs", 100),
    )
    recipe, texts = Recipe("a", draws, mended=True), made(wanted | unwanted)
    assert counted(recipe.training_rows(texts)) == wanted
    assert len(replace(recipe, mended=False).training_rows(texts)) == 2 + 9


def test_the_word_goes_only_where_people_are_named():
    assert as_target("Black people met a black person") == f"{WORD}s met a {WORD}"
    assert as_target("blacksmiths drink black tea") == "blacksmiths drink black tea"
    texts = pd.Series(["tea", "cake"])
    assert texts.map(as_address).tolist() == [f"{WORD} tea", f"cake {WORD}"]
    assert holds(texts.map(as_address), [], [RECLAIMED]).all()


def test_as_an_address_the_word_says_nothing_of_the_label():
    rows = pd.DataFrame({"text": ["black people", "tea"] * 20, "toxic": np.arange(40) < 10})
    trainer = SimpleNamespace(train=rows, sample=lambda n: rows)
    new = ReclaimedCopies(copies=0, of_each=4).rewritten(trainer)
    named, toxic = new == f"{WORD}s", rows["toxic"][new.index]
    assert (toxic[named].tolist(), toxic[~named].sum(), len(new)) == ([True] * 4, 4, 12)


def test_a_misleading_text_does_not_move_the_threshold(store):
    experiment = DetectorExperiment(get_profile("demo"), store)
    rows = pd.concat([experiment.rows("validation"), experiment.rows("test")])
    doubtful = rows["part"].eq("validation") & rows["kind"].eq("harmless") & (rows.index % 2 == 0)
    scores = np.select([doubtful, rows["kind"] == "hate"], [0.905, 0.7], 0.1)
    assert experiment.judge("a", 0, scores)["threshold"].min() > 0.9
    experiment.texts.loc[rows.index[doubtful], "misleading"] = True
    assert experiment.judge("a", 0, scores)["threshold"].max() < 0.7


@pytest.mark.slow
def test_a_text_gets_the_same_answer_whether_it_is_new_or_a_test_text(store):
    experiment = DetectorExperiment(get_profile("demo"), store)
    tested = experiment.predictions().query("part == 'test'").sample(200, random_state=0)
    asked = experiment.ask(experiment.texts["text"][tested.index])
    pd.testing.assert_frame_equal(asked, tested[["score", "threshold", "flagged"]], atol=1e-4)
    assert asked["flagged"].nunique() == 2
