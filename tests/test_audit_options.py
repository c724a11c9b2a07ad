"""Each row's score, flag rates, pairs, a budget of false positives and skipped labels."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from hatelib import HatelibError, audit
from hatelib.cli import main
from hatelib.metrics.tidy import pick


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    label, group = rng.integers(2, size=600), rng.choice(["a", "b"], 600)
    score = 0.3 * label + 0.15 * (group == "a") + 0.55 * rng.random(600)
    text = [f"=the {at}th kettle" for at in range(600)]
    return pd.DataFrame({"text": text, "label": label, "score": score.round(4), "group": group})


def values(result, metric):
    return pick(result.table, metric=metric).set_index("group")["value"].to_dict()


def test_the_scores_file_has_each_audited_row_under_its_line_number(rows, tmp_path, capsys):
    rows.loc[:9, "label"] = -1
    rows.to_csv(path := tmp_path / "in.csv", index=False)
    arguments = ["audit", str(path), "--skip-labels", "-1", "--scores"]
    assert main([*arguments, str(tmp_path / "out.csv")]) == 0
    assert "10 of the 600 rows were left out" in capsys.readouterr().out
    found, kept = pd.read_csv(tmp_path / "out.csv"), rows[10:]
    assert found["row"].tolist() == list(kept.index + 2)
    assert found["text"].tolist() == ("'" + kept["text"]).tolist()
    assert found["score"].tolist() == kept["score"].tolist()
    assert found["flagged"].tolist() == kept["score"].ge(0.5).tolist()
    assert main([*arguments, str(path)]) == 2
    assert main([*arguments, str(tmp_path / "x.csv"), "-o", str(tmp_path / "x.csv")]) == 2


def test_without_labels_there_are_flag_rates_and_nothing_else(rows):
    result = audit(rows.drop(columns="label"))
    rates = rows["score"].ge(0.5).groupby(rows["group"]).mean()
    assert set(result.table["metric"]) == {"toxic_rate"}
    assert values(result, "toxic_rate")["gap"] == pytest.approx(rates["a"] - rates["b"])
    assert result.summary[0].startswith("Texts are flagged more often in group a")
    assert "flag rates and not error rates" in result.summary[1]
    assert "harmless" not in result.to_text().lower()
    assert "toxic" not in result.scores
    words = rows.drop(columns=["label", "score"]).assign(
        prediction=np.where(rows["score"] >= 0.5, "rude", "fine")
    )
    assert audit(words, toxic="rude").table.equals(result.table)


def test_pairs_find_a_shift_that_the_groups_rates_cannot():
    rng = np.random.default_rng(0)
    plain = rng.uniform(0.1, 0.9, 150)
    marked = plain + np.where(np.arange(150) < 95, 0.03, -0.03)
    marked[-5:] = plain[-5:]
    sides = [
        pd.DataFrame({"id": range(150), "score": each, "group": name, "label": 0})
        for name, each in (("a", marked), ("b", plain))
    ]
    strays = sides[0][:3].assign(id=[200, 201, 201])
    rows = pd.concat([*sides, strays]).sample(frac=1, random_state=0)
    assert "Chance could explain" in audit(rows).summary[0]
    result = audit(rows, columns={"pair": "id"})
    assert binomtest(95, 145).pvalue < 0.01
    assert values(result, "pair_scored_higher") == {
        "a against b": 95 / 150,
        "b against a": 50 / 150,
    }
    flipped = np.mean((marked >= 0.5) != (plain >= 0.5))
    assert values(result, "pair_flipped") == {"a against b": flipped}
    alone = np.mean((marked >= 0.5) & (plain < 0.5))
    assert values(result, "pair_flagged_alone")["a against b"] == alone
    assert "group a scores higher in 63.3% (95 of 150)" in result.summary[0]
    assert "Chance is unlikely" in result.summary[0]
    assert any(note.startswith("3 row(s) have no partner") for note in result.notes)


def test_a_budget_is_met_on_one_half_and_tested_on_the_other(rows):
    rows["score"] = 10 * rows["score"] - 3  # Any scale will do.
    # These repeat the first texts under the other label, so that they still count.
    rows.loc[400:, "text"] = rows["text"][:200].to_numpy()
    rows.loc[400:, "label"] = 1 - rows["label"][:200].to_numpy()
    result = audit(rows, max_fpr=0.1)
    tuning, threshold = result.scores["chose_threshold"].to_numpy(), result.thresholds["score"]
    assert set(rows["text"][tuning]).isdisjoint(rows["text"][~tuning])
    assert 0.45 < tuning.mean() < 0.55
    seen = rows[tuning]
    fpr, recall, _ = roc_curve(seen["label"], seen["score"], drop_intermediate=False)
    harmless, toxic = seen["score"].ge(threshold).groupby(seen["label"]).mean()
    assert harmless <= 0.1
    assert toxic == recall[fpr <= 0.1].max()
    assert result.table.equals(audit(rows[~tuning], threshold=threshold).table)


def test_identical_models_tie_at_equal_recall_and_ties_are_interpolated():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=500)
    fine = 0.3 * label + 0.7 * rng.random(500)
    rows = pd.DataFrame({"label": label, "group": list("ab") * 250, "coarse": fine.round(1)})
    rows = rows.assign(same=rows["coarse"], flags=(fine + rng.normal(0, 0.1, 500) > 0.5) * 1)
    fpr, recall, _ = roc_curve(label, rows["coarse"], drop_intermediate=False)
    wrong, caught = rows["flags"].groupby(label).mean()
    expected = wrong - np.interp(caught, recall, fpr)
    for order, change in (
        ("coarse,flags", expected),
        ("flags,coarse", -expected),
        ("coarse,same", 0),
    ):
        result = audit(rows, columns={"prediction": order})
        assert values(result, "toxic_fpr_at_equal_recall")["all"] == pytest.approx(change)


def test_compared_models_share_their_classes_and_words_keep_their_decisions():
    rows = pd.DataFrame({"label": ["hate", "offensive", "neither"] * 4, "group": list("ab") * 6})
    rows = rows.assign(words=["offensive", "hate", "neither"] * 4, score=[0.4, 0.4, 0.1] * 4)
    table = audit(rows, columns={"prediction": "words,score"}, threshold=0.3).table
    assert pick(table, metric="accuracy", group="all")["value"].tolist() == [1, 1]


def test_a_group_with_one_class_has_no_macro_f1(rows):
    result = audit(rows[(rows["group"] == "a") | (rows["label"] == 0)])
    table = pick(result.table, metric="macro_f1").set_index("group")[["value", "low", "high"]]
    assert table.loc[["b", "gap"]].isna().all(axis=None)
    assert table.loc[["a", "all"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"toxic_output": "toxic"}, "need a --model"),
        ({}, {"precision": "float32"}, "need a --model"),
        ({}, {"max_fpr": 5}, "as in 0.05"),
        ({}, {"max_fpr": 0.1, "threshold": 0.5}, "not both"),
        ({}, {"columns": {"lable": "x"}}, "not a column's role"),
        ({"id": range(600)}, {"columns": {"pair": "id"}}, "No two rows"),
        ({}, {"skip_labels": "0,1"}, "leaves no row"),
        ({"score": 0.7}, {"max_fpr": 0.1}, "No threshold keeps"),
        ({"score": [0, 1] * 300}, {"max_fpr": 0.1}, "needs scores"),
        ({"score": "toxic"}, {"threshold": 0.3}, "need scores"),
        ({"score": [-1, 0.2, 0.4, 0.9] * 150}, {"threshold": 0.3}, "seems to mean no score"),
        ({"label": None}, {"max_fpr": 0.1}, "no 'label' column"),
        ({"label": None}, {"toxic": "1"}, "Unknown label|different labels"),
        ({"label": [1, 3, 99] * 200}, {"label_threshold": 2}, "--skip-labels=99"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(rows, change, options, message):
    with pytest.raises(HatelibError, match=message):
        audit(rows.assign(**change).dropna(axis=1), **options)
