"""Choosing a method inside a fold."""

import numpy as np
import pandas as pd
import pytest

from hatelib.data import demo
from hatelib.data.labels import GROUPS
from hatelib.debias import Baseline, recommend

N = 12_000
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"toxic": RNG.random(N) < 0.5, "dialect": RNG.choice(GROUPS, N), "fold": 0})
AAE, HARD = ROWS["dialect"].eq("AAE"), RNG.normal(size=N)


def model(seed, skill_on_aae=2.0, skill_on_wae=2.0, against_aae=0.5, luck=0.3):
    skill = np.where(AAE, skill_on_aae, skill_on_wae)
    odds = skill * (ROWS["toxic"] - 0.5) + against_aae * AAE + HARD
    odds += np.random.default_rng(seed).normal(0, luck, N)
    names = np.array(["calm", "grumpy"])
    return ROWS.assign(
        label=names[ROWS["toxic"].to_numpy(int)],
        prediction=names[odds.gt(0).to_numpy(int)],
        toxic_score=odds,
    )


def judge(baselines=None, **rivals):
    return recommend.judge(baselines or list(map(model, range(3))), rivals, demo.SCHEME, GROUPS)


def test_neither_a_tie_nor_another_seed_wins():
    table = judge(tie=model(0), **{f"seed_{n}": model(n) for n in range(3, 23)})
    assert (recommend.winner(table), table["wins"].any()) == ("baseline", False)


def test_telling_harmless_from_toxic_better_wins_and_the_larger_lead_is_chosen():
    table = judge(good=model(3, 2.5), better=model(4, 3))
    assert (recommend.winner(table), table["wins"].all()) == ("better", True)


def test_leniency_to_one_dialect_does_not_win():
    table = judge(lenient=model(3, against_aae=0)).set_index("control")
    assert table["lead"]["overall"] > 0.05
    assert table["lead"]["by_group"] == pytest.approx(0, abs=0.015)
    assert recommend.winner(table) == "baseline"


def test_a_lead_that_harms_wae_or_lies_within_the_seeds_spread_does_not_win():
    assert recommend.winner(judge(rival=model(3, 3, skill_on_wae=1.7))) == "baseline"
    erratic = judge([model(0), model(1, 1.5), model(2, 2.6)], rival=model(3, 2.5))
    assert (erratic["chance"] < 0.05).all()
    assert recommend.winner(erratic) == "baseline"


def test_the_choice_rests_on_every_row_that_the_fold_does_not_test(experiment):
    inner = recommend.inside(experiment, 0)
    outside = experiment.corpus.tweets.index.difference(experiment.rows("test", 0).index)
    assert set(inner.splits["row"]) == set(outside)
    assert sorted(inner.splits.query("part == 'test'")["row"]) == list(outside)


def test_spending_recall_spends_it_on_validation_rows(experiment):
    spent = recommend.spend_recall(experiment, [Baseline()] * 2, points=3)
    for before, after in zip(experiment.runs(Baseline()), spent, strict=True):
        lost = before.validation_scores["toxic_recall"] - after.validation_scores["toxic_recall"]
        assert lost == pytest.approx(0.03, abs=0.01)
