"""What notebooks 06 to 08 define in their cells, on inputs whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from notebook_cells import defined

from hatelib.culture import CultureExperiment, MixedEffects
from hatelib.culture.task import Task
from hatelib.data import demo
from hatelib.data.annotations import build
from hatelib.metrics.tidy import pick
from hatelib.papers import table_1
from hatelib.papers.verdicts import FAILS, HOLDS, UNCLEAR, UNTESTED
from hatelib.profiles import get_profile

SIX = defined("06", "pooled", "count_pairs", "share_errors", "effect_columns", "our_model")
EIGHT = defined(
    "08",
    *("judge", "judge_all", "lead", "on_the_parts", "where_both_agree"),
    *("above_zero", "near_zero", "over_rival", "failures_to_answer", "worth_in_words"),
    *("after_meeting", "meet", "learning_curves", "judgements_worth", "price"),
)


def made_up(posts=5, people=8, n=30):
    rng = np.random.default_rng(0)
    sizes = {"annotator": people, "post": posts, "label": 2}
    records = pd.DataFrame({name: rng.integers(size, size=n) for name, size in sizes.items()})
    return records, pd.DataFrame({name: rng.choice(["x", "y"], people) for name in "ab"})


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ({"a": 20, "b": 5, "c": 1}, {"a": 20, "b": 5}),
        ({"a": 20, "b": 4, "c": 1}, {"a": 20, "(other or missing)": 5}),
        ({"a": 3, "b": 2, None: 2}, {"(other or missing)": 7}),
    ],
)
def test_no_group_has_fewer_than_five_people(counts, shown):
    answers = pd.Series([answer for answer, n in counts.items() for _ in range(n)], dtype="str")
    assert SIX.pooled(answers).value_counts().to_dict() == shown


def test_agreement_matches_counting_pairs():
    records, people = made_up()
    rows = records.drop_duplicates(["post", "annotator"])
    rows = rows.assign(group=rows["annotator"].map(people["a"]))
    pairs = rows.merge(rows, on="post").query("annotator_x != annotator_y")
    same = pairs["label_x"].eq(pairs["label_y"]).groupby([pairs["group_x"], pairs["group_y"]])
    expected = [same.sum().unstack(), same.size().unstack()]
    np.testing.assert_allclose(SIX.count_pairs(records, people["a"]), expected)


def test_a_groups_share_is_compared_with_its_mean_score():
    rows = pd.DataFrame({"annotator": range(4), "score": [0.2, 0.4, 1, 1], "label": [1, 0, 1, 1]})
    errors = SIX.share_errors(rows.assign(post=0, seed=0, model="m"), pd.Series(list("aabb")))
    assert errors["value"].tolist() == pytest.approx([0.2, 0])


def test_the_notebooks_simpler_model_is_mixed_effects_without_the_text():
    records, people = made_up()
    queries = pd.DataFrame({"annotator": np.repeat(range(8), 5), "post": np.tile(range(5), 8)})
    spreads = {"post": 1, "annotator": 0.7, "background": 1.2, "post_by_background": 0.5}
    given = (records, records.head(0), queries, ["a post"] * 5, people)
    task = Task("annotation", 0, *given, None, lambda: [np.eye(5)], None, None)
    model = MixedEffects(text=0, spelling=0, text_by_background=0, text_by_annotator=0, **spreads)
    ours = SIX.our_model(records, queries, people, spreads)
    np.testing.assert_allclose(ours, model.predict(task)[len(records) :], atol=0.002)


def scored(**accuracy):
    posts = pd.DataFrame({"post": range(400), "label": 1, "protocol": "annotation", "seed": 0})
    return pd.concat(
        posts.assign(record=posts["post"], model=name, score=1.0 * (posts["post"] < 400 * share))
        for name, share in accuracy.items()
    )


@pytest.mark.parametrize(
    ("low", "high", "positive", "none"),
    [
        (0.04, 0.09, HOLDS, FAILS),
        (-0.005, 0.005, FAILS, HOLDS),
        (-0.05, 0.05, UNCLEAR, UNCLEAR),
        (-0.02, -0.01, FAILS, HOLDS),
        (np.nan, np.nan, UNCLEAR, UNCLEAR),
    ],
)
def test_verdicts(low, high, positive, none):
    effect = pd.Series({"low": low, "high": high})
    assert (EIGHT.above_zero(effect, 0.01), EIGHT.near_zero(effect, 0.03)) == (positive, none)


def design(tenth=0.7, **without):
    parts = {"no_perception": 0.5, "no_q": 0.7, "no_text": 0.7} | without
    ablated = scored(culture_mf=0.8, **{f"culture_mf_{name}": n for name, n in parts.items()})
    tenths = scored(**{"all": 0.7, "leverage 0.1": tenth, "random 0.1": 0.5})
    return EIGHT.judge_all(EIGHT.on_the_parts(ablated, tenths), 14).set_index("claim")


@pytest.mark.parametrize(("tenth", "verdict"), [(0.8, HOLDS), (0.7, HOLDS), (0.6, FAILS)])
def test_a_tenth_is_enough_unless_it_loses(tenth, verdict):
    assert design(tenth)["verdict"]["A tenth of the combinations is enough"] == verdict


def test_a_verdict_needs_both_solvers():
    helps, hurts, claim = design(no_q=0.7), design(no_q=0.9), "The post's factors help"
    both = EIGHT.where_both_agree(helps, hurts)
    assert [each["verdict"][claim] for each in (helps, hurts, both)] == [HOLDS, FAILS, UNCLEAR]
    assert both["verdict"]["Hate perception helps"] == HOLDS


@pytest.mark.parametrize(("without_q", "verdict"), [(0.7, HOLDS), (0.4, FAILS)])
def test_perception_is_the_most_critical_only_if_it_costs_more_than_each_other(without_q, verdict):
    assert design(no_q=without_q)["verdict"].filter(like="most critical").item() == verdict


@pytest.mark.parametrize(
    ("rival", "shortfall", "verdict"),
    [
        (0.7, 0, HOLDS),
        (0.7, -0.1, HOLDS),
        (0.6, 0.05, HOLDS),
        (0.7, 0.08, UNCLEAR),
        (0.9, 1, FAILS),
    ],
)
def test_a_lead_over_a_rival_that_we_trained_badly_is_no_win(rival, shortfall, verdict):
    rows = scored(culture_mf=0.8, BERT=rival, majority=0.5)
    result, found = EIGHT.judge(EIGHT.over_rival("", rows, "BERT", reported=rival + shortfall), 14)
    assert found == verdict
    assert ("8.0 points short of the paper's" in result) == (verdict == UNCLEAR)


@pytest.mark.parametrize(
    ("rival", "reason", "said"),
    [
        ("absent", "", "not run"),
        ("absent", "Too large", "Too large"),
        ("BERT", "", "clearly learn"),
    ],
)
def test_nothing_beats_a_rival_that_did_not_run_or_learn(rival, reason, said):
    rows = scored(culture_mf=0.8, BERT=0.5, majority=0.5)
    result, verdict = EIGHT.judge(EIGHT.over_rival("", rows, rival, reason), 14)
    assert (said in result, verdict) == (True, UNTESTED)


def test_a_model_that_mostly_gives_no_answer_has_not_been_tested():
    answers = {"mute": np.array([np.nan, np.nan, 1]), "shy": np.array([np.nan, 0, 1])}
    expected = {"mute": "2 of its 3 replies began with neither answer"}
    assert EIGHT.failures_to_answer(answers) == expected


def test_a_lead_that_is_clear_alone_may_not_be_among_many_claims():
    claim = EIGHT.lead("", scored(culture_mf=0.8, BERT=0.785), "BERT")
    assert [EIGHT.judge(claim, among)[1] for among in (1, 30)] == [HOLDS, UNCLEAR]


def test_a_background_is_priced_where_the_two_curves_meet():
    saved = pd.Series({0: 0, 2: 0.1, 4: 0.2})
    found = [EIGHT.judgements_worth(each, saved) for each in (0.15, -0.1, 0.3)]
    assert found == pytest.approx([3, 0, np.inf])


def word_counts(texts):
    return np.array(
        [[word in text for word in demo.NOUNS[:2] + demo.CUES["calm"]] for text in texts]
    )


def experiment_on(store, rows):
    data = build("generated", rows, rows[["region", "drink", "shift"]], [])
    experiment = CultureExperiment(data, get_profile("demo"), store, {"words": word_counts})
    experiment.encoders = []
    return experiment


@pytest.mark.parametrize("effect", [0, 3])
def test_a_background_is_worth_some_judgements_only_where_it_has_an_effect(store, effect):
    experiment = experiment_on(store, demo.annotations(effect=effect))
    task, records = experiment.task("annotator", 0), experiment.data.records
    few, many = (EIGHT.after_meeting(task, records, known, 10) for known in (2, 10))
    assert few.queries.equals(many.queries)
    assert many.train.index.intersection(many.queries.index).empty
    assert set(few.train.drop(task.train.index).value_counts("annotator")) == {2}
    met = EIGHT.meet(experiment, [0, 2, 10])
    curves = EIGHT.learning_curves(met)
    alone = pick(curves, metric="log_loss", kind="background", known=0).iloc[0]
    assert (alone["high"] < 0) == (effect > 0)
    worth = EIGHT.price(met, curves)
    assert (worth["value"] > 2) == (worth["least"] > 2) == (effect > 0)


@pytest.mark.parametrize("seed", range(3))
def test_a_background_has_no_price_in_coin_tosses(store, seed):
    rows = demo.annotations(posts=60, annotators=40)
    rows["label"] = np.random.default_rng(seed).integers(2, size=len(rows))
    met = EIGHT.meet(experiment_on(store, rows), [0, 20])
    worth = pd.Series(EIGHT.price(met, EIGHT.learning_curves(met)))
    assert EIGHT.worth_in_words(worth, 20).startswith("cannot be priced")


@pytest.mark.parametrize(
    ("profile", "sample_size", "requests"),
    [("standard", None, 20), ("paper", None, 200), ("paper", 7, 7), ("standard", 0, 200)],
)
def test_paid_requests_are_one_for_each_sampled_test_judgement(profile, sample_size, requests):
    records = pd.DataFrame({"post": np.arange(1000) % 50, "annotator": np.arange(1000) // 50})
    assert table_1.paid_requests(get_profile(profile), sample_size, records) == requests
