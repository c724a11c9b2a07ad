"""The verdicts on the culture paper's claims, on predictions of a known accuracy."""

import pandas as pd
import pytest

from hatelib.metrics.tidy import pick
from hatelib.papers import table_1
from hatelib.papers.culture_claims import count_claims, judge_claims, judge_design, where_both_agree
from hatelib.papers.verdicts import FAILS, HOLDS, UNCLEAR, UNTESTED


def scored(**accuracy):
    posts = pd.DataFrame({"post": range(400), "label": 1, "protocol": "annotation", "seed": 0})
    return pd.concat(
        posts.assign(record=posts["post"], model=name, score=1.0 * (posts["post"] < 400 * share))
        for name, share in accuracy.items()
    )


@pytest.mark.parametrize(("change", "enough"), [(0.1, HOLDS), (0, HOLDS), (-0.1, FAILS)])
def test_a_tenth_is_enough_unless_it_loses_and_a_verdict_needs_both_solvers(change, enough):
    subsets = scored(**{"all": 0.7, "leverage 0.1": 0.7 + change, "random 0.1": 0.5})
    helps, hurts = (
        judge_design(scored(culture_mf=0.7, culture_mf_no_q=without), subsets, 14)
        for without in (0.6, 0.8)
    )
    both = where_both_agree(helps, hurts).set_index("claim")["verdict"]
    assert both["A tenth of the combinations is enough"] == enough
    claim = "The post's factors help"
    assert [pick(each, claim=claim)["verdict"].item() for each in (helps, hurts)] == [HOLDS, FAILS]
    assert both[claim] == UNCLEAR


@pytest.mark.parametrize(("without_q", "verdict"), [(0.7, HOLDS), (0.4, FAILS)])
def test_perception_is_the_most_critical_only_if_it_costs_more_than_each_other(without_q, verdict):
    parts = {"culture_mf_no_perception": 0.5, "culture_mf_no_text": 0.7}
    subsets = scored(**{"all": 0.7, "leverage 0.1": 0.7, "random 0.1": 0.7})
    found = judge_design(scored(culture_mf=0.8, culture_mf_no_q=without_q, **parts), subsets, 14)
    assert found.set_index("claim")["verdict"].filter(like="most critical").item() == verdict


def on_encoders(predictions, *arguments):
    both = pd.concat([predictions, predictions.assign(protocol="post")])
    claims = judge_claims(both, ["BERT, full"], [], 0.8, *arguments)
    return claims[claims["claim"].str.contains("fine-tuned encoder")].iloc[0]


@pytest.mark.parametrize(
    ("ours", "in_paper", "verdict"),
    [
        (0.7, 0.7, HOLDS),
        (0.7, 0.6, HOLDS),
        (0.6, 0.65, HOLDS),
        (0.7, 0.78, UNCLEAR),
        (0.9, 1, FAILS),
    ],
)
def test_a_lead_over_a_rival_that_we_trained_badly_is_no_win(ours, in_paper, verdict):
    predictions = scored(**{"culture_mf": 0.8, "BERT, full": ours})
    found = on_encoders(predictions, {"BERT, full": in_paper})
    assert found["verdict"] == verdict
    assert ("8.0 points short of the paper's" in found["result"]) == (verdict == UNCLEAR)


def test_a_rival_with_no_reported_figure_is_judged_as_run_and_one_not_run_is_not_judged():
    assert on_encoders(scored(**{"culture_mf": 0.8, "BERT, full": 0.7}))["verdict"] == HOLDS
    assert on_encoders(scored(culture_mf=0.8, BERT=0.7))["verdict"] == UNTESTED


def test_intervals_are_widened_for_as_many_claims_as_are_judged():
    predictions = scored(culture_mf=0.8, id_logistic=0.7)
    both = pd.concat([predictions, predictions.assign(protocol="post")])
    subsets = scored(**{"all": 0.7, "leverage 0.1": 0.7, "random 0.1": 0.7})
    results = []
    for rivals in (([], []), (list("abcdef"), list("uvwxyz"))):
        whole = judge_claims(both, *rivals, 0.8)
        design = judge_design(predictions, subsets, count_claims(*rivals))
        assert len(whole) + len(design) == count_claims(*rivals)
        results.append(whole["result"].iloc[0])
    few, many = (float(each.partition("(")[2].split()[0]) for each in results)
    assert many < few


def test_our_runs_find_their_rows_of_table_1():
    found = table_1.reported_accuracies()
    assert (found["BERT, full"], found["gpt-5, letter"]) == (0.7638, found["GPT-5"])
