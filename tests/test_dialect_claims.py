"""Verdicts on the dialect paper, from predictions whose answers are known."""

import pandas as pd
import pytest
from made_predictions import CORPUS, made

from hatelib.papers.dialect_claims import (
    SMALLER,
    findable,
    judge_claims,
    share_closed,
    share_closed_in_paper,
    verdict,
)
from hatelib.papers.robustness import Trial
from hatelib.papers.verdicts import FAILS, HOLDS, UNCLEAR, UNTESTED

NARROWS, BEATS = "On case 2, Beutel narrows the gap", "(Implied) Beutel does so at equal recall"


def trial(baseline, beutel, shift=0, **options):
    leans = {"baseline": baseline, "xia_last": baseline, "beutel": beutel}
    return Trial(
        "",
        CORPUS,
        made(leans, {"beutel": shift}, **{"n": 6000, "cases": ("biased", "matched")} | options),
    )


def verdicts(*arguments, **options):
    return judge_claims(trial(*arguments, **options)).set_index("claim")["verdict"]


def test_where_nothing_is_planted_no_claim_holds():
    found = verdicts(0, 0)
    assert not found.isin([HOLDS, SMALLER]).any()
    assert found[NARROWS] == UNTESTED


def test_a_planted_bias_and_its_cure_are_found_and_a_method_that_does_nothing_is_not():
    found = verdicts(1, 0)
    assert found.iloc[0] == found[NARROWS] == found[BEATS] == HOLDS
    assert found["On case 2, Xia narrows the gap"] == FAILS
    assert share_closed(trial(1, 0), "beutel")["value"] == pytest.approx(1, abs=0.1)


def test_a_claim_is_not_refuted_while_one_setting_of_the_method_may_work():
    leans = {"baseline": 1, "xia_last": 1, "beutel": 1, "beutel_2": 1, "beutel_0.25": 0.5}
    rows = made(leans, n=6000, cases=("biased", "matched"))
    judged = judge_claims(Trial("", CORPUS, rows)).set_index("claim").loc[NARROWS]
    assert (judged["verdict"], "“Beutel, 0.25” alone" in judged["result"]) == (UNCLEAR, True)


def test_too_little_data_cannot_tell_an_effect_of_the_papers_size():
    found = [verdicts(1, 0.75, n=400, data=each)[NARROWS] for each in range(5)]
    assert (FAILS in found, found.count(UNCLEAR) >= 3) == (False, True)


def test_flagging_less_narrows_the_gap_and_does_not_beat_the_threshold():
    found = verdicts(1, 1, shift=-1)
    assert (found[NARROWS], found[BEATS]) == (HOLDS, FAILS)


@pytest.mark.parametrize(
    ("low", "high", "spread", "expected"),
    [
        (0.1, 0.5, 0, HOLDS),
        (0.1, 0.2, 0, SMALLER),
        (0.1, 0.5, 0.4, UNCLEAR),
        (-0.1, 0.3, 0, UNCLEAR),
        (-0.1, 0.2, 0, FAILS),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_claim_fails_only_if_the_interval_rules_out_its_size(low, high, spread, expected, sign):
    low, high = sorted([sign * low, sign * high])
    ends = {"low": low, "high": high, "lowest": 0, "highest": spread}
    assert verdict(pd.Series({"value": (low + high) / 2, **ends}), sign, sign * 0.25) == expected


def test_the_papers_shares_and_the_power_are_as_worked_out_by_hand():
    shares = [share_closed_in_paper(each) for each in ("xia", "beutel")]
    assert shares == pytest.approx([4.9 / 19.9, 6.4 / 19.9])
    assert findable(pd.Series({"low": -1.96, "high": 1.96}), 1) == pytest.approx(2.8, abs=0.01)
