"""The rules of judgement, on predictions in which an effect is planted or is not."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hatelib.data import demo
from hatelib.data.corpora import Corpus, load_corpus
from hatelib.data.votes import toxic_votes, votes_by_instruction
from hatelib.debias.papers import Xia
from hatelib.debias.results import Results
from hatelib.dialect.corpus import prepare
from hatelib.metrics.tidy import pick
from hatelib.study.dialect_claims import judge_claims, judge_trials
from hatelib.study.instructions import vote_shares
from hatelib.study.robustness import Trial, against_more_training
from hatelib.study.verdicts import FAILS, HOLDS, UNCLEAR, corrected

REDUCES = "On case 2, Beutel reduces the disparity"
BEATS = "(Implied) On case 2, Beutel reduces it more than a threshold would"


def results(seed, against_aae=lambda model, fold: 0, against_all=lambda model: 0, n=6000):
    """Twelve equally good classifiers. The two functions add to their log-odds."""
    rng, tables = np.random.default_rng(seed), []
    rows = pd.DataFrame({"row": range(n), "fold": np.arange(n) % 3, "toxic": rng.random(n) < 0.4})
    rows["dialect"], shared = rng.choice(["AAE", "WAE"], n), rng.normal(size=n)
    grid = itertools.product(
        ("all", "binary"), ("biased", "matched"), ("baseline", "xia_last", "beutel")
    )
    for classes, sampling, method in grid:
        names = np.array(["calm", "grumpy"] if classes == "all" else ["benign", "toxic"])
        lean = rows["fold"].map({fold: against_aae(method, fold) for fold in range(3)})
        odds = 2.4 * (rows["toxic"] - 0.5) + shared + rng.normal(0, 0.3, n) + against_all(method)
        odds += lean * rows["dialect"].eq("AAE")
        outputs = {
            "label": names[rows["toxic"].to_numpy(int)],
            "prediction": names[odds.gt(0).to_numpy(int)],
            "toxic_score": odds,
            "adversary": rng.random(n),
        }
        tables.append(rows.assign(**outputs, classes=classes, sampling=sampling, method=method))
    return Results(Corpus("made", rows, demo.SCHEME), pd.concat(tables))


def verdicts(*arguments, **options):
    return judge_claims(results(*arguments, **options)).set_index("claim")["verdict"]


@pytest.mark.parametrize("seed", range(3))
def test_where_nothing_is_planted_no_effect_is_found_and_none_is_implied(seed):
    found = verdicts(seed)
    of_no_effect = found.index.str.contains("no effect|about the same")
    assert (of_no_effect.sum(), len(found)) == (7, 19)
    assert HOLDS not in set(found[~of_no_effect])
    assert FAILS not in set(found[of_no_effect])


def test_a_planted_bias_and_its_cure_are_found():
    found = verdicts(0, lambda method, fold: 0.6 * (method != "beutel"), n=12000)
    assert found["The baseline flags harmless AAE more often than harmless WAE"] == HOLDS
    assert [found[REDUCES], found[BEATS]] == [HOLDS, HOLDS]
    assert found["On case 1, Beutel has little or no effect on the disparity"] == FAILS
    assert found["On case 2, Xia reduces the disparity"] != HOLDS


def test_a_gain_that_one_fold_reverses_does_not_hold():
    found = verdicts(0, lambda method, fold: (0, 0, 1.3)[fold] if method == "beutel" else 1)
    assert found[REDUCES] == UNCLEAR


def test_flagging_less_closes_the_gap_and_does_not_beat_the_threshold():
    found = verdicts(0, lambda method, fold: 1, lambda method: -1.2 * (method == "beutel"))
    assert found[REDUCES] == HOLDS
    assert found[BEATS] != HOLDS


def test_leniency_to_one_group_gains_nothing_at_equal_recall_in_each():
    lenient = results(0, lambda method, fold: 1 - (method == "beutel"))
    which = {"classes": "all", "sampling": "matched", "method": "beutel"}
    overall, each = (
        pick(against(**which), group="AAE").set_index("metric")
        for against in (lenient.against_threshold, lenient.against_group_thresholds)
    )
    assert overall["high"]["toxic_fpr"] < -0.1
    assert each["value"][["toxic_fpr", "toxic_recall"]].tolist() == pytest.approx([0, 0], abs=0.02)


def trial(seed, cure, encoder="standard", folds=3):
    made = results(seed, lambda method, fold: 1 - cure * (method == "beutel"))
    rows = pick(made.predictions, classes="all", fold=list(range(folds)))
    profile = SimpleNamespace(name="standard", seed=seed)
    experiment = SimpleNamespace(corpus=made.corpus, profile=profile, folds=range(3))
    return Trial(
        experiment, encoder, pick(rows, sampling="matched") if encoder == "full" else rows, 0
    )


def test_seeds_must_agree_and_the_full_size_evidence_comes_first():
    def judged(*trials):
        return judge_trials(trials).set_index("claim")[["verdict", "evidence"]]

    cured, small, null = trial(0, 1), trial(1, 0.3), trial(2, 0)
    assert judged(cured, trial(1, 1)).loc[REDUCES].tolist() == [
        HOLDS,
        "standard encoder, 2 seed(s)",
    ]
    assert judged(small)["verdict"][REDUCES] == HOLDS
    assert judged(cured, small)["verdict"][REDUCES] == UNCLEAR
    found = judged(null, trial(3, 1, "full", folds=1))
    assert found.loc[REDUCES].tolist() == [HOLDS, "full size, 1 of 3 folds"]
    assert found["evidence"].str.startswith("full").sum() == 4
    assert not found.index.str.contains("two classes").any()


def test_a_method_with_a_fold_missing_is_not_pooled():
    assert set(trial(0, 1, "full", folds=2).table()["fold"]) == {"0", "1"}
    assert "all" in set(trial(0, 1, "full").table()["fold"])


def test_a_trial_with_folds_missing_says_so_in_its_name():
    whole = trial(0, 1, "full")
    rows = whole.predictions.query("fold == 0 or (fold == 1 and method != 'xia_last')")
    assert whole.name.endswith(", full size")
    assert replace(whole, predictions=rows).name.endswith(", full size, 1 to 2 of 3 folds")
    assert trial(0, 1, "full", folds=1).findings()["trial"].str.endswith(", 1 of 3 folds").all()


@pytest.mark.thorough
def test_the_control_for_more_training_owes_nothing_to_the_adversary(experiment):
    first = Trial(experiment, "standard", pd.DataFrame(), 0)
    one, other = (
        against_more_training(
            first, [Xia(rounds=1, round_rows=256, target=target)]
        ).predictions.set_index("method")["toxic_score"]
        for target in (0.0, 1.0)
    )
    assert one["baseline"].to_numpy() == pytest.approx(other["baseline"].to_numpy(), abs=1e-5)
    assert np.abs(one["xia_last"].to_numpy() - other["xia_last"].to_numpy()).max() > 0.01


def test_the_correction_is_bonferronis():
    effect = corrected(pd.Series({"value": 1, "low": 1 - 1.959964, "high": 1 + 1.959964}), 10)
    assert effect[["low", "high"]].tolist() == pytest.approx(stats.norm(1).interval(0.995))


@pytest.mark.parametrize("effect", [0, 1.5])
def test_a_planted_effect_of_guidelines_is_found_and_none_is_invented(effect):
    votes = votes_by_instruction(prepare(load_corpus("generated")), effect=effect)
    shares = vote_shares(votes, ("AAE", "WAE")).set_index(["group", "told"])
    assert (shares["high"]["gap", "change"] < 0) == (effect > 0)
    for key, share in votes.groupby(["dialect", "told"])["hateful"].mean().items():
        assert shares["value"][key] == pytest.approx(share)


@pytest.mark.parametrize("unit", ["row", "annotator"])
def test_votes_that_go_together_count_once(unit):
    votes = pd.DataFrame(
        itertools.product(("AAE", "WAE"), ("own opinion", "guidelines"), range(25), range(25)),
        columns=["dialect", "told", "row", "annotator"],
    )
    share = vote_shares(votes.assign(hateful=votes[unit] < 12), ("AAE", "WAE")).iloc[0]
    assert share["high"] - share["low"] == pytest.approx(2 * 1.96 * 0.5 / 5, abs=0.05)


def test_the_real_votes_line_up_with_davidsons_labels(need):
    files = [f"annotation_paradigms/annotations_g{number}.csv" for number in (1, 2, 3)]
    need("davidson/labeled_data.csv", "annotation_paradigms/davidson_200_sample.csv", *files)
    need("twitteraae/model_vocab.txt", "twitteraae/model_count_table.txt")
    corpus = prepare(load_corpus())
    label, votes = corpus.tweets["label"], votes_by_instruction(corpus)
    assert set(label[toxic_votes(corpus) == 0]) == {"neither"}
    assert (len(votes), votes["row"].nunique()) == (200 * 60, 200)
    assert votes["row"].map(label).eq("hate").eq(votes["was_hateful"]).mean() > 0.98
