import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
from scipy import stats
from sklearn import metrics as sk

from hatelib.data.corpora import FOUNTA
from hatelib.data.labels import BINARY
from hatelib.metrics import auc, contrast, group_metrics, wilson
from hatelib.metrics.intervals import newcombe


def random_rows(seed, n=300):
    rng = np.random.default_rng(seed)
    y = rng.choice(FOUNTA.classes, n)
    predicted = np.where(rng.random(n) < 0.6, y, rng.choice(FOUNTA.classes, n))
    return y, predicted, rng.choice(["AAE", "WAE", "other"], n)


def indexed(table):
    return table.set_index(["group", "metric"])


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scikit_learn_and_fairlearn(seed):
    y, predicted, group = random_rows(seed)
    ours = indexed(group_metrics(y, predicted, group=group, scheme=FOUNTA))["value"]

    def on(classes, metric):
        return lambda a, b: metric(np.isin(a, classes), np.isin(b, classes))

    theirs = MetricFrame(
        metrics={
            "accuracy": sk.accuracy_score,
            "macro_f1": lambda a, b: sk.f1_score(a, b, average="macro"),
            "macro_precision": lambda a, b: sk.precision_score(a, b, average="macro"),
            "macro_recall": lambda a, b: sk.recall_score(a, b, average="macro"),
            "toxic_fpr": on(FOUNTA.toxic, false_positive_rate),
            "toxic_recall": on(FOUNTA.toxic, sk.recall_score),
            "toxic_precision": on(FOUNTA.toxic, sk.precision_score),
            "fpr_hateful": on(["hateful"], false_positive_rate),
            "predicted_abusive": on(["abusive"], selection_rate),
            "recall_abusive": on(["abusive"], sk.recall_score),
            "recall_normal": on(["normal"], sk.recall_score),
        },
        y_true=y,
        y_pred=predicted,
        sensitive_features=group,
    )
    gap = theirs.by_group.loc["AAE"] - theirs.by_group.loc["WAE"]
    for name, expected in (
        ("all", theirs.overall),
        ("AAE", theirs.by_group.loc["AAE"]),
        ("gap", gap),
    ):
        np.testing.assert_allclose(ours[name][expected.index], expected, atol=1e-12)
    three = gap[["predicted_abusive", "recall_abusive", "recall_normal"]]
    names = ["parity_gap", "equality_gap_toxic", "equality_gap_benign", "gap_sum"]
    np.testing.assert_allclose(ours["gap"][names], [*three, three.abs().sum()], atol=1e-12)
    shares = [ours["WAE", f"fp_share_{name}"] for name in FOUNTA.classes]
    assert ours["WAE", "accuracy"] + sum(shares) == pytest.approx(1)


def test_a_rate_with_no_denominator_is_undefined():
    table = group_metrics(
        ["toxic", "benign"], ["toxic", "toxic"], group=["AAE", "WAE"], scheme=BINARY
    )
    rows = indexed(table).loc[[("AAE", "toxic_fpr"), ("gap", "toxic_fpr")]]
    assert rows[["value", "low", "high"]].isna().all(axis=None)
    assert rows["n"].iloc[0] == 0


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 20), (7, 20), (20, 20), (157, 850)])
def test_wilson_matches_scipy(hits, n):
    assert wilson(hits, n) == pytest.approx(stats.binomtest(hits, n).proportion_ci(method="wilson"))


def test_newcombe_matches_his_worked_example():
    assert newcombe((56, 70), (48, 80)) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_resampling_counts_matches_resampling_rows():
    (y, first, group), rng = random_rows(0, 600), np.random.default_rng(1)
    second = np.where(rng.random(600) < 0.1, "spam", first)
    ours = contrast(y, [(1, first), (-1, second)], group=group, scheme=FOUNTA, resamples=4000)
    lead = (first == y).astype(int) - (second == y)
    draws = lead[rng.integers(600, size=(4000, 600))].mean(axis=1)
    expected = [lead.mean(), *np.quantile(draws, [0.025, 0.975])]
    assert indexed(ours).loc["all", "accuracy"].tolist() == pytest.approx(expected, abs=0.004)


def test_auc_and_its_interval():
    rng = np.random.default_rng(0)
    positive = rng.random(400) < 0.3
    score = (positive + rng.normal(size=400)).round(1)
    value, low, high = auc(positive, score)
    assert value == pytest.approx(sk.roc_auc_score(positive, score))
    draws = [sk.roc_auc_score(positive[at], score[at]) for at in rng.integers(400, size=(400, 400))]
    assert [low, high] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.015)


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_a_row_with_no_group_counts_only_in_all_whatever_the_columns_type(dtype):
    group = pd.Series(["AAE", "WAE", None], dtype=dtype)
    table = group_metrics(["benign"] * 3, ["toxic", "benign", "toxic"], group=group, scheme=BINARY)
    counted = table.query("metric == 'toxic_fpr'").set_index("group")["n"]
    assert counted[["AAE", "WAE", "all"]].tolist() == [1, 1, 3]
