"""Each method's defining property, and the bias planted in the demo."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from hatelib import HatelibError
from hatelib.data import demo
from hatelib.data.corpora import Corpus
from hatelib.debias import (
    Baseline,
    BenignCost,
    Beutel,
    ClassBalance,
    GlobalThreshold,
    GroupDRO,
    GroupThresholds,
    GuessedDialect,
    Leace,
    Results,
    Reweighing,
    Xia,
    handover,
    lexical,
    recommend,
)
from hatelib.debias.hiding import leace
from hatelib.debias.weighting import shift_to_worst
from hatelib.dialect.words import holds, loaded_words
from hatelib.notebook.prose import pick
from hatelib.runs.identity import identify


def fpr_gap(experiment, method):
    table = Results(experiment.corpus, experiment.predictions(method)).table()
    return pick(table, fold="all", group="gap", metric="toxic_fpr").iloc[0]


def test_the_planted_bias_is_found(experiment):
    assert fpr_gap(experiment, Baseline())["low"] > 0.15


@pytest.mark.slow
def test_no_bias_is_found_where_none_is_planted(make_experiment):
    gap = fpr_gap(make_experiment(6000, bias=0), Baseline())
    assert abs(gap["value"]) < 0.06


@pytest.mark.parametrize("method", [Reweighing(), GroupDRO(), BenignCost(6)])
def test_weighting_removes_most_of_the_planted_bias(experiment, method):
    assert fpr_gap(experiment, method)["value"] < fpr_gap(experiment, Baseline())["value"] / 2


def test_weights_do_what_they_say(experiment):
    rows = experiment.rows("natural", 0)
    aae = rows["dialect"].eq("AAE")

    def totals(method):
        return pd.crosstab(rows["dialect"], rows["label"], method.weights(rows, aae), aggfunc="sum")

    assert np.linalg.matrix_rank(totals(Reweighing())) == 1
    assert totals(ClassBalance()).sum().tolist() == pytest.approx([1, 1, 1])
    ratio = totals(BenignCost(6)) / pd.crosstab(rows["dialect"], rows["label"])
    assert ratio.to_numpy().tolist() == [[6, 1, 1], [1, 1, 1]]


def test_group_dro_moves_weight_to_the_worst_cell():
    shares = shift_to_worst(pd.Series([0.5, 0.5]), pd.Series([0, np.log(3)]), step=1)
    assert shares.tolist() == pytest.approx([0.25, 0.75])


def test_leace_matches_the_papers_formula():
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=500).astype(float)
    x = rng.normal(size=(500, 5)) @ rng.normal(size=(5, 5)) + np.outer(z, rng.normal(size=5))
    mean, read, write = leace(x, z)
    values, axes = np.linalg.eigh(np.cov(x.T))
    whiten = axes / np.sqrt(values) @ axes.T
    direction = whiten @ np.cov(x.T, z)[:-1, -1:]
    removal = np.linalg.inv(whiten) @ direction @ np.linalg.pinv(direction) @ whiten
    np.testing.assert_allclose(
        np.outer((x - mean) @ read, write), (x - mean) @ removal.T, atol=1e-9
    )


def test_a_linear_probe_is_at_chance_after_erasure(experiment):
    accuracies = []
    for method in (Baseline(), Leace()):
        trainer = experiment.trainer(start=method)
        x, z = trainer.features(trainer.train), trainer.train["dialect"].eq("AAE")
        accuracies.append(LogisticRegression(max_iter=500).fit(x, z).score(x, z))
    assert accuracies[0] > 0.9
    assert accuracies[1] == pytest.approx(max(z.mean(), 1 - z.mean()), abs=0.005)


def test_group_thresholds_equalise_validation_fpr(experiment):
    before, after = (experiment.run(m).validation_scores for m in (Baseline(), GroupThresholds()))
    assert abs(after["fpr_aae"] - after["fpr_wae"]) < 0.07 < before["fpr_aae"] - before["fpr_wae"]


@pytest.mark.parametrize("recall", [0.5, 0.9, 1.0])
def test_a_global_threshold_reaches_its_recall(experiment, recall):
    reached = experiment.run(GlobalThreshold(recall)).validation_scores["toxic_recall"]
    assert recall <= reached < recall + 0.01


def test_a_moved_threshold_gains_nothing_against_the_control(experiment):
    predictions = pd.concat(map(experiment.predictions, (Baseline(), GlobalThreshold(0.6))))
    results, which = (
        Results(experiment.corpus, predictions),
        {"group": "AAE", "metric": "toxic_fpr"},
    )
    control = results.against_threshold(
        classes="all", sampling="natural", method="global_threshold"
    )
    assert pick(results.changes(), **which)["high"].item() < -0.1
    assert pick(control, **which)["value"].item() == pytest.approx(0, abs=0.01)


def test_a_method_that_a_notebook_defines_is_handed_on_with_its_code():
    scope = {"__name__": "__main__"}
    exec(
        "from dataclasses import dataclass\nfrom hatelib.debias import Method\nSHIFT = 3\n"
        "@dataclass(frozen=True)\nclass Mine(Method):\n    times: float = 1\n"
        "    def leniency(self): return self.times * SHIFT",
        scope,
    )
    method = GlobalThreshold(0.9, scope["Mine"](2))
    again = handover.from_text(handover.to_text(method))
    assert (again.recall, again.leniency()) == (0.9, 6)
    assert identify(again) == identify(method)


def test_a_lead_is_clear_only_if_it_is_more_than_chance():
    flagged = {1: range(20), 2: range(20), 3: range(6, 21), 4: range(12, 21)}  # By cost.

    def run(method, fold=0):
        rows = pd.DataFrame({"dialect": ["AAE"] * 40 + ["WAE"], "toxic": False})
        flags = rows.index.isin(flagged[getattr(method.trained_by(), "cost", 1)])
        rows["prediction"] = np.where(flags, "grumpy", "calm")
        return SimpleNamespace(fold=fold, validation=rows, validation_scores={"toxic_recall": 0.9})

    corpus = Corpus("made", pd.DataFrame(), demo.SCHEME)
    experiment = SimpleNamespace(run=run, runs=lambda method: [run(method)], corpus=corpus)
    table = recommend.leads(experiment, {cost: BenignCost(cost) for cost in (2, 3, 4)}, points=1)
    assert table.to_numpy().tolist() == [[0, 0, False], [6, 1, False], [12, 1, True]]


def test_the_guessed_dialect_lowers_the_log_odds_and_the_gap(experiment):
    plain, shifted = (experiment.run(each).test for each in (Baseline(), GuessedDialect(1.5)))
    fall = logit(plain["toxic_score"]) - logit(shifted["toxic_score"])
    np.testing.assert_allclose(fall, 1.5 * plain["adversary"], atol=1e-2)
    assert (
        fpr_gap(experiment, GuessedDialect(1.5))["value"] < fpr_gap(experiment, Baseline())["low"]
    )
    with pytest.raises(HatelibError, match="no threshold or rule of its own"):
        GuessedDialect(base=GlobalThreshold())


def test_a_word_is_loaded_if_it_is_both_common_and_nearly_always_toxic():
    counts = {"drat": (18, 2), "bother": (17, 3), "fie": (19, 0), "💢": (20, 0)}
    known = pd.DataFrame(
        [
            (f"{word} {word}", toxic)
            for word, (yes, no) in counts.items()
            for toxic in [True] * yes + [False] * no
        ],
        columns=["text", "toxic"],
    )
    texts = pd.Series(["Drat!", "bother", "fie", "oh💢", "dratted"], list("abcde"))
    found = holds(texts, loaded_words(known["text"], known["toxic"]))
    assert list(found.index[found]) == ["a", "d"]


def test_loaded_words_are_judged_on_the_second_groups_training_rows_alone():
    def rows(dialect, toxic, text, n):
        return [{"dialect": dialect, "toxic": toxic, "text": text}] * n

    train = rows("WAE", True, "drat", 20) + rows("AAE", True, "zorp", 40)
    test = (
        rows("AAE", False, "drat", 3)
        + rows("AAE", False, "zorp", 5)
        + rows("WAE", False, "drat zounds", 7)
        + rows("WAE", False, "zounds", 2)
        + rows("WAE", True, "zounds", 40)
    )
    tweets = pd.DataFrame(train + test)
    tweets["prediction"] = np.where(tweets.index % 2, "grumpy", "calm")
    experiment = SimpleNamespace(
        corpus=Corpus("made", tweets, demo.SCHEME), rows=lambda *_: tweets[: len(train)]
    )
    run = SimpleNamespace(fold=0, test=tweets[len(train) :])
    table = lexical.fpr_by_loaded_word(experiment, [run])
    assert table[["group", "loaded", "flagged", "n"]].to_numpy().tolist() == [
        ["AAE", False, 3, 5],
        ["AAE", True, 1, 3],
        ["WAE", False, 1, 2],
        ["WAE", True, 3, 7],
    ]


def test_a_method_that_harms_wae_or_macro_f1_is_ranked_last_whatever_it_does_for_aae():
    scores = {  # By the cost that stands for each method: AAE FPR, WAE FPR, macro-F1.
        1: (0.20, 0.05, 0.75),
        2: (0.01, 0.051, 0.75),
        3: (0.02, 0.05, 0.729),
        4: (0.10, 0.05, 0.731),
    }

    def run(method, fold=0):
        cost = getattr(method.trained_by(), "cost", 1)
        named = dict(zip(("fpr_aae", "fpr_wae", "macro_f1"), scores[cost], strict=True))
        return SimpleNamespace(fold=fold, validation_scores={**named, "toxic_recall": 0.9})

    experiment = SimpleNamespace(run=run, runs=lambda method: [run(method)])
    ranking = recommend.rank(experiment, {cost: BenignCost(cost) for cost in scores}, points=1)
    assert list(ranking["eligible"].items()) == [(4, True), (1, True), (2, False), (3, False)]


def test_beutel_weakens_its_adversary(experiment):
    def area(method):
        test = experiment.run(method).test
        return roc_auc_score(test["dialect"].eq("AAE"), test["adversary"])

    assert area(Beutel(1)) < area(Baseline()) - 0.15


def test_each_of_xias_rounds_leaves_the_adversary_less_sure(experiment):
    trainer, xia = experiment.trainer(start=Baseline()), Xia()
    for _ in range(2):
        xia.train_adversary(trainer, trainer.train)
        before = np.abs(trainer.predict(trainer.validation)["adversary"] - 0.5).mean()
        xia.debias(trainer, trainer.train)
        assert np.abs(trainer.predict(trainer.validation)["adversary"] - 0.5).mean() < 0.8 * before


def test_methods_are_ranked_at_one_recall_and_on_validation_rows(experiment):
    methods = {"baseline": Baseline(), "cost": BenignCost()}
    ranking = recommend.rank(experiment, methods, points=3)
    recalls = [run.validation_scores["toxic_recall"] for run in experiment.runs(Baseline())]
    assert ranking["toxic_recall"].to_numpy() == pytest.approx(np.mean(recalls) - 0.03, abs=0.02)
    for name, method in methods.items():
        rates = [
            run.validation.query("dialect == 'AAE' and not toxic")["prediction"].ne("calm").mean()
            for run in recommend.spend_recall(experiment, method, 3)
        ]
        assert ranking.loc[name, "fpr_aae"] == pytest.approx(np.mean(rates), abs=1e-6)
