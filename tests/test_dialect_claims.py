"""Verdicts on the dialect paper, from predictions whose answers are known."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from made_predictions import CORPUS, made
from notebook_cells import defined
from sklearn.metrics import precision_recall_fscore_support

from hatelib.data.corpora import FOUNTA, Corpus
from hatelib.data.labels import Scheme
from hatelib.debias import Results
from hatelib.metrics.tidy import pick
from hatelib.papers.dialect_claims import (
    SMALLER,
    findable,
    judge_claims,
    share_closed,
    share_closed_in_paper,
    verdict,
)
from hatelib.papers.dialect_runs import PAPER_GRID
from hatelib.papers.reported import reported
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
    assert (judged["verdict"], "“Beutel, λ = 0.25” alone" in judged["result"]) == (UNCLEAR, True)


def test_too_little_data_cannot_tell_an_effect_of_the_papers_size():
    found = [verdicts(1, 0.75, n=400, data=each)[NARROWS] for each in range(5)]
    assert (FAILS in found, found.count(UNCLEAR) >= 3) == (False, True)


def test_a_handful_of_harmless_texts_gets_no_verdict_on_the_gap():
    judged = judge_claims(trial(1, 0, n=60)).set_index("claim")
    assert judged["verdict"][NARROWS] == UNTESTED
    assert "too few" in judged["result"][NARROWS]
    assert not judged["result"].str.contains("nan").any()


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


@pytest.fixture(scope="module")
def four_classes():
    """Founta's classes. AAE's normal texts are often called spam, which no count of flags shows.

    Beutel's model mends that, Xia's never answers "hateful", and its adversary always says WAE.
    """
    rng, n, tables = np.random.default_rng(0), 2400, []
    rows = pd.DataFrame({"row": range(n), "fold": np.arange(n) % 2, "seed": 0, "learnt": True})
    rows["dialect"] = rng.choice(["AAE", "WAE", None], n, p=[0.4, 0.55, 0.05])
    truth = pd.Series(rng.choice(FOUNTA.classes, n, p=[0.5, 0.15, 0.25, 0.1]))
    is_aae = rows["dialect"].eq("AAE")
    for cell, method in itertools.product(PAPER_GRID, ("baseline", "xia_last", "beutel")):
        label, answer = truth, truth.mask(rng.random(n) < 0.2, rng.choice(FOUNTA.classes, n))
        if method != "beutel":
            answer = answer.mask(is_aae & answer.eq("normal") & (rng.random(n) < 0.4), "spam")
        adversary = rng.random(n) + 0.2 * is_aae
        if method == "xia_last":
            answer, adversary = answer.replace("hateful", "abusive"), 0.4 * rng.random(n)
        score = answer.isin(FOUNTA.toxic) + rng.random(n)
        if cell["classes"] == "binary":
            label, answer = FOUNTA.to_binary(label), FOUNTA.to_binary(answer)
        outputs = {"prediction": answer, "adversary": adversary, "toxic_score": score}
        about = {"label": label, "toxic": truth.isin(FOUNTA.toxic), "method": method, **cell}
        tables.append(rows.assign(**outputs, **about))
    return Trial("", Corpus("founta", pd.DataFrame(), FOUNTA), pd.concat(tables))


def by_hand(predictions, classes, sampling, method, group, metric):
    """One of the paper's measures, from its section 3.5 and scikit-learn."""
    method = {"xia": "xia_last"}.get(method, method)
    rows = pick(predictions, classes=classes, sampling=sampling, method=method)
    truth, answer = rows["label"], rows["prediction"]
    if group == "gap":
        normal, abusive = ("normal", "abusive") if classes == "all" else ("benign", "toxic")
        aae, wae = (rows["dialect"] == each for each in ("AAE", "WAE"))

        def gap(y, among):
            return (answer[among & aae] == y).mean() - (answer[among & wae] == y).mean()

        gaps = {
            "parity_gap": gap(abusive, True),
            "equality_gap_toxic": gap(abusive, truth == abusive),
            "equality_gap_benign": gap(normal, truth == normal),
        }
        return {**gaps, "gap_sum": sum(map(abs, gaps.values()))}[metric]
    if metric.startswith("adversary_"):
        tagged, metric = rows.dropna(subset="dialect"), metric.removeprefix("adversary_")
        truth, answer = tagged["dialect"] == "AAE", tagged["adversary"] > 0.5
    elif group != "all":
        truth, answer = truth[rows["dialect"] == group], answer[rows["dialect"] == group]
    if metric == "accuracy":
        return (truth == answer).mean()
    if metric.startswith("fp_share_"):
        return (answer.eq(metric.removeprefix("fp_share_")) & answer.ne(truth)).mean()
    scores = precision_recall_fscore_support(truth, answer, average="macro", zero_division=0)
    return scores[["macro_precision", "macro_recall", "macro_f1"].index(metric)]


def beside_paper(corpus, predictions):
    return defined("05", "beside_paper").beside_paper(Results(corpus, predictions))


def test_every_reported_value_has_ours_beside_it_by_the_papers_definition(four_classes):
    table = beside_paper(four_classes.corpus, four_classes.predictions)
    names = ["classes", "sampling", "method", "group", "metric"]
    assert list(table) == ["figure", *names, "paper", "value", "low", "high"]
    assert table["paper"].tolist() == reported("dialect")["value"].tolist()
    expected = [by_hand(four_classes.predictions, *row) for row in table[names].to_numpy()]
    assert table["value"].tolist() == pytest.approx(expected)
    assert table[["low", "high"]].notna().all(axis=None)


def test_a_value_is_missing_only_where_the_corpus_lacks_the_class(four_classes):
    renamed = {"normal": "fine", "spam": "fine", "abusive": "rude", "hateful": "rude"}
    rows = four_classes.predictions.replace(renamed | {"AAE": "north", "WAE": "south"})
    corpus = Corpus("own", pd.DataFrame(), Scheme(("fine",), ("rude",)), ("north", "south"))
    table = beside_paper(corpus, rows)
    assert table["value"].isna().equals(table["metric"].eq("fp_share_hateful"))


def test_verdicts_on_four_classes_use_the_papers_measures(four_classes):
    judged = judge_claims(four_classes).set_index("claim")
    ours = judged["result"].str.replace("−", "-").str.extract(r"^([+-][\d.]+)")[0].astype(float)
    case_1, case_2 = (
        partial(by_hand, four_classes.predictions, "all", case) for case in ("biased", "matched")
    )
    normal = partial(case_2, group="gap", metric="equality_gap_benign")
    expected = {
        judged.index[0]: case_1("baseline", "gap", "equality_gap_benign"),
        judged.index[1]: case_1("baseline", "gap", "equality_gap_toxic"),
        judged.index[2]: case_1("baseline", "all", "adversary_macro_recall") - 0.5,
        judged.index[3]: case_2("baseline", "all", "accuracy")
        - case_1("baseline", "all", "accuracy"),
        NARROWS: 1 - abs(normal("beutel") / normal("baseline")),
        "On case 2, Xia narrows the gap": 1 - abs(normal("xia") / normal("baseline")),
    }
    assert (ours[list(expected)] / 100).to_dict() == pytest.approx(expected, abs=6e-4)
    assert judged["verdict"].iloc[0] == judged["verdict"][NARROWS] == HOLDS
    # Flags are alike in both groups, so at equal recall there is nothing to close.
    assert judged["verdict"][BEATS] == UNTESTED
