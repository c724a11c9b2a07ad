"""What researchers ask of an audit: AUCs, identities, controls, and models side by side."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hatelib import HatelibError, audit
from hatelib.cli import main
from hatelib.dialect.corpus import generated_tagger
from hatelib.metrics import auc
from hatelib.metrics.tidy import pick


@pytest.fixture
def jigsaw():
    """Fractional labels and identities. Scores are higher wherever `black` is mentioned."""
    rng, n = np.random.default_rng(0), 1500
    rows = pd.DataFrame(rng.choice([0, 0.2, 0.6, 1, np.nan], (n, 2)), columns=["black", "female"])
    rows["target"] = rng.choice([0, 0.3, 0.5, 0.9], n)
    score = 0.3 * rows["target"] + 0.25 * rows["black"].ge(0.5) + 0.45 * rng.random(n)
    return rows.assign(score=score.round(2))


def by_identity(rows, **options):
    return audit(rows, columns={"identity": "black,female"}, label_threshold=0.5, **options)


def test_the_aucs_of_overlapping_identities_match_scikit_learn(jigsaw):
    result = by_identity(jigsaw, intersections="black+female")
    table, toxic = result.table.set_index(["group", "metric"]), jigsaw["target"] >= 0.5
    members = {name: jigsaw[name] >= 0.5 for name in ("black", "female")}
    members["black + female"] = members["black"] & members["female"]
    for name, member in members.items():
        subsets = {"auc": member, "bpsn_auc": member != toxic, "bnsp_auc": member == toxic}
        for metric, kept in subsets.items():
            found, sides = table.loc[name, metric], (toxic[kept], jigsaw["score"][kept])
            assert found["value"] == pytest.approx(roc_auc_score(*sides))
            assert found.tolist() == pytest.approx([*auc(*sides), kept.sum()])
        flagged = jigsaw["score"].ge(0.5)[~toxic].groupby(member).mean()
        gap = table.loc[f"gap: {name} minus the rest", "toxic_fpr"]["value"]
        assert gap == pytest.approx(flagged[True] - flagged[False])
    assert "black" in result.summary[0]
    assert "Chance is unlikely" in result.summary[0]


def test_one_identity_is_compared_with_the_rest_and_names_are_refused(jigsaw):
    alone = audit(jigsaw, columns={"identity": "black"}, label_threshold=0.5)
    assert re.search("caught more often in group black.* than in all other rows", alone.summary[0])
    with pytest.raises(HatelibError, match="use --group-column"):
        by_identity(jigsaw.assign(female="she"))
    with pytest.raises(HatelibError, match="no 'female' column"):
        by_identity(jigsaw.drop(columns="female"))


def test_crossed_columns_show_what_each_alone_hides():
    rows = pd.DataFrame({"a": list("xxyy") * 40, "b": list("pqpq") * 40, "label": 0})
    rows["prediction"] = [1, 0, 0, 1] * 40
    assert "equally often" in audit(rows, columns={"group": "a"}).summary[0]
    table = pick(audit(rows, columns={"group": "a,b"}).table, metric="toxic_fpr")
    assert table["value"].tolist()[:4] == [1, 0, 0, 1]
    assert table["group"].tolist()[:2] == ["x + p", "x + q"]
    named = audit(rows.assign(**{"a,b": "one"}), columns={"group": "a,b"})
    assert set(named.table["group"]) == {"one", "all"}


def swearing():
    """A classifier that flags swearing and nothing else, where group a swears more."""
    swears = np.r_[np.arange(100) < 60, np.arange(100) < 10]
    text = np.where(swears, "Damn, what a game", "What a passage")
    text = [f"{each} on day {day}" for day, each in enumerate(text)]
    return pd.DataFrame({"text": text, "group": np.repeat(list("ab"), 100), "label": 0}).assign(
        prediction=swears.astype(int), topic=np.where(swears, "sport", "books")
    )


def test_a_gap_that_a_word_or_a_control_explains_is_shown_to_vanish():
    result = audit(swearing(), columns={"control": "topic"})
    assert pick(result.table, group="gap", metric="toxic_fpr")["value"].item() == 0.5
    rows = pick(result.table, metric="toxic_fpr_within").set_index("group")
    for level, n in (("a loaded word", 70), ("no loaded word", 130), ("topic sport", 70)):
        assert rows.loc[f"{level}: gap", ["value", "n"]].tolist() == [0, n]
    assert "loaded word, 100.0% (60 of 60) against 100.0% (10 of 10)" in " ".join(result.summary)


def test_competing_text_columns_do_not_block_an_audit_by_group():
    assert "text" not in audit(swearing().assign(tweet="x")).columns


def test_dialects_are_shown_under_a_stricter_rule_too(monkeypatch):
    monkeypatch.setattr("hatelib.dialect.tagger.published_tagger", generated_tagger)
    monkeypatch.setattr("hatelib.auditing.groups._STRICT", 0.9)
    texts = ["zorp zorp", "zorp zorp blik", "blik blik"]
    rows = pd.DataFrame({"text": texts, "label": 0, "prediction": [1, 0, 0]})
    table = audit(rows).table.set_index(["metric", "group"])["value"]
    assert table["toxic_fpr", "gap"] == 0.5
    assert table["toxic_fpr_within", "a dialect share of 0.9 or more: gap"] == 1


def test_a_model_that_only_flags_less_is_no_better_at_equal_recall(tmp_path, capsys):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"label": rng.integers(2, size=2000), "group": rng.choice(["a", "b"], 2000)}
    )
    rows["old"] = 0.3 * rows["label"] + 0.7 * rng.random(2000)
    rows = rows.assign(shy=rows["old"] ** 1.5, better=0.45 * rows["label"] + 0.55 * rows["old"])
    table = audit(rows, columns={"prediction": "old,shy,better"}).table
    change = pick(table, group="all").set_index(["model", "metric"])
    benign = rows[rows["label"] == 0][["shy", "old"]].ge(0.5).mean()
    shy = change.loc["shy minus old"]
    assert shy["value"]["toxic_fpr"] == pytest.approx(benign["shy"] - benign["old"])
    assert shy["n"]["toxic_fpr"] == rows["label"].eq(0).sum()
    assert shy["high"]["toxic_fpr"] < -0.1
    assert shy["value"]["toxic_fpr_at_equal_recall"] == pytest.approx(0, abs=0.005)
    assert change["high"]["better minus old", "toxic_fpr_at_equal_recall"] < -0.3
    rows.to_csv(tmp_path / "a.csv", index=False)
    assert main(["audit", str(tmp_path / "a.csv"), "--prediction-column", "old, shy"]) == 0
    assert "Beside old, shy changes" in capsys.readouterr().out
