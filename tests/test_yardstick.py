"""The yardstick, on predictions whose answers are known."""

import re

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate
from made_predictions import CORPUS, made
from sklearn.metrics import f1_score, roc_curve

from hatelib import Workspace
from hatelib.data.typos import with_typos
from hatelib.debias import Baseline, Xia
from hatelib.debias.yardstick import effects
from hatelib.metrics.tidy import pick
from hatelib.papers import planted, repeats
from hatelib.papers.findings import in_sentences
from hatelib.papers.robustness import against_more_training


def value(table, group, metric, side="change", control="none", method="beutel"):
    return pick(table, method=method, control=control, side=side, group=group, metric=metric).iloc[
        0
    ]


def test_the_rates_are_fairlearns_averaged_over_seeds():
    rows = made({"baseline": 0.8, "beutel": 0.2}, seeds=3)
    table, by_seed = effects(CORPUS, rows), []
    for _, each in pick(rows, method="beutel").groupby("seed"):
        rates = MetricFrame(
            metrics=false_positive_rate,
            y_true=each["toxic"],
            y_pred=each["prediction"].eq("grumpy"),
            sensitive_features=each["dialect"],
        ).by_group
        f1 = f1_score(each["label"], each["prediction"], average="macro")
        by_seed.append([rates["AAE"], rates["AAE"] / rates["WAE"], f1])
    names = ("AAE", "toxic_fpr"), ("gap", "ratio"), ("all", "macro_f1")
    for name, expected in zip(names, np.array(by_seed).T, strict=True):
        ours = value(table, *name, side="method")[["value", "lowest", "highest"]].tolist()
        assert ours == pytest.approx([expected.mean(), expected.min(), expected.max()])


@pytest.mark.parametrize("step", [0, 0.5], ids=["distinct", "tied"])
def test_equal_recall_is_read_off_the_baselines_roc_curve(step):
    rows = made({"baseline": 0.8, "beutel": 0}, {"beutel": -0.4}, folds=1, step=step)
    table = effects(CORPUS, rows)
    for group in ("AAE", "WAE"):
        base, method = (pick(rows, method=m, dialect=group) for m in ("baseline", "beutel"))
        recall = method.query("toxic")["prediction"].eq("grumpy").mean()
        fpr, tpr, _ = roc_curve(base["toxic"], base["toxic_score"], drop_intermediate=False)
        at = np.searchsorted(tpr, recall - 1e-12)
        expected = np.interp(recall, tpr[at - 1 : at + 1], fpr[at - 1 : at + 1])
        ours = value(table, group, "toxic_fpr", "baseline", "by_group")["value"]
        assert ours == pytest.approx(expected)
    assert value(table, "all", "toxic_recall", control="overall")["value"] == pytest.approx(0)


def test_the_interval_at_equal_recall_is_as_wide_as_new_samples_vary():
    leans = {"baseline": 0.8, "beutel": 0.8}
    tables = [effects(CORPUS, made(leans, data=each, n=600, folds=1)) for each in range(40)]
    found = pd.DataFrame(value(each, "AAE", "toxic_fpr", control="overall") for each in tables)
    half_width = (found["high"] - found["low"]).mean() / 2
    assert half_width == pytest.approx(1.96 * found["value"].std(), rel=0.3)
    assert (found["low"].le(0) & found["high"].ge(0)).mean() >= 0.9


def test_a_gap_that_changes_sign_and_grows_is_not_closed():
    table = effects(CORPUS, made({"baseline": 0.3, "beutel": -1.5}))
    assert value(table, "gap", "toxic_fpr")["high"] < 0 < value(table, "gap", "gap_size")["value"]


def test_leniency_to_one_group_gains_nothing_at_equal_recall_in_each():
    table = effects(CORPUS, made({"baseline": 1, "beutel": 0}))
    overall, each = (value(table, "AAE", "toxic_fpr", control=c) for c in ("overall", "by_group"))
    assert overall["high"] < 0
    assert each["low"] < 0 < each["high"]


def test_a_model_that_has_learnt_nothing_is_not_measured():
    rows = made({"baseline": 1, "xia": 0, "beutel": 0}, seeds=2)
    rows["learnt"] = ~(rows["method"].eq("xia") & rows["seed"].eq(1))
    assert set(effects(CORPUS, rows)["method"]) == {"baseline", "beutel"}
    assert effects(CORPUS, rows.assign(learnt=rows["method"].ne("baseline"))).empty


def test_the_share_removed_is_of_what_the_planting_added():
    leans = {0: {"baseline": 0.5}, 0.4: {"baseline": 1.5, "cure": 0.5, "nothing": 1.5}}
    tables = (effects(CORPUS, made(each, n=9000)).assign(planted=k) for k, each in leans.items())
    removed = pick(planted.share_removed(pd.concat(tables)), control="none")
    assert removed["value"].tolist() == pytest.approx([1, 0], abs=0.07)
    assert (removed["low"] < removed["high"]).all()


@pytest.mark.slow
def test_planting_opens_the_gap_and_leaves_the_test_labels_true(experiment):
    wrong = planted.wrong_rows(experiment, 0, 0.4)
    seen = pd.concat(experiment.rows(part, 0) for part in ("natural", "validation"))
    harmless_aae = seen.query("dialect == 'AAE' and not toxic").index
    assert (len(wrong), wrong.isin(harmless_aae).all()) == (round(0.4 * len(harmless_aae)), True)
    rows = planted.predictions(experiment, experiment.store, 0.8, {"baseline": Baseline()}, [], 1)
    assert (rows["label"] == rows["row"].map(experiment.corpus.tweets["label"])).all()
    flagged = pick(planted.scores(experiment.corpus, rows), group="AAE", metric="toxic_fpr")
    flagged = flagged.set_index("method")
    assert flagged["low"]["baseline"] > flagged["high"]["corrected_all"]


def test_epochs_are_doubled_until_validation_stops_improving(experiment, monkeypatch):
    f1 = {4: 0.5, 8: 0.7, 16: 0.8, 32: 0.79, 64: 0.9}

    def runs(self, method, sampling):
        scores = {"macro_f1": f1[self.profile.training.epochs]}
        return [type("Run", (), {"validation_scores": scores})]

    monkeypatch.setattr(type(experiment), "runs", runs)
    assert repeats.trained_until_no_better(experiment, "matched").profile.training.epochs == 16


@pytest.mark.thorough
def test_the_control_for_more_training_owes_nothing_to_the_adversary(experiment):
    plain, aiming_elsewhere = (Xia(rounds=2, target=target) for target in (0.5, 0.9))
    controls, methods = (
        [
            pick(against_more_training([experiment], [xia]), control="none", side=side)["value"]
            for xia in (plain, aiming_elsewhere)
        ]
        for side in ("baseline", "method")
    )
    assert (controls[0].equals(controls[1]), methods[0].equals(methods[1])) == (True, False)


def test_the_placebo_mistypes_as_many_words_as_it_is_asked_to():
    text = "the little ferry will arrive at seven tomorrow"
    for n in range(1, 7):
        pairs = zip(text.split(), with_typos(text, n).split(), strict=True)
        assert sum(before != after for before, after in pairs) == n


def test_the_front_page_says_what_its_tables_say(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "Makefile").touch()
    monkeypatch.chdir(tmp_path)
    rates = {"baseline": (0.3, 0.1), "xia_last": (0.2, 0.1), "beutel": (0.4, 0.1)}
    rates |= {"global_threshold": (0.1, 0.02), "reweighing": (0.2, 0.2)}
    rows, workspace = made({"baseline": 0}, n=3000), Workspace()
    rows = rows.assign(dialect=np.repeat(["AAE", "WAE"], 1500), toxic=rows["row"] % 3 == 0)
    rows["label"] = np.where(rows["toxic"], "grumpy", "calm")
    place, tables = rows.groupby(["dialect", "toxic"]).cumcount() / 1000, []
    for method, (aae, wae) in rates.items():
        flagged = rows["toxic"] | (place < rows["dialect"].map({"AAE": aae, "WAE": wae}))
        tables.append(rows.assign(method=method, prediction=np.where(flagged, "grumpy", "calm")))
    workspace.write_result("mitigation_results", pd.DataFrame({"corpus": ["made"]}))

    def front_page(predictions):
        workspace.write_result("09_effects", effects(CORPUS, predictions))
        return [text for text, _ in in_sentences(workspace, Workspace(study="culture"))]

    bias, remedies, missing = front_page(pd.concat(tables))
    assert re.findall(r"\d+", bias) == ["30", "100", "10"]
    assert re.findall(r"\d\.\d", remedies) == ["2.0", "4.0", "3.0", "5.0", "1.0"]
    assert "`make long`" in missing
    assert "learnt nothing" in front_page(pd.concat(tables).assign(learnt=False))[0]
