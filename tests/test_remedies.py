"""The experiments that notebooks 09 to 11 define in their cells."""

from types import SimpleNamespace

import pandas as pd
import pytest
from notebook_cells import defined

from hatelib.data.typos import with_typos
from hatelib.debias import Baseline, Xia
from hatelib.metrics import wilson
from hatelib.metrics.tidy import pick


@pytest.mark.slow
def test_planting_opens_the_gap_and_leaves_the_test_labels_true(experiment):
    cells = defined(
        "09",
        "plant",
        "mislabelled",
        "remedied",
        scheme=experiment.corpus.scheme,
        first="AAE",
        workspace=SimpleNamespace(long_store=experiment.store),
        remedies={"baseline": Baseline()},
        corrections=[],
        recall_budget=1,
    )
    runs = cells.remedied(experiment, 0, 0.8)
    planted, corrected = runs["baseline"], runs["corrected_all"]
    assert planted.test["label"].equals(experiment.rows("test", 0)["label"])
    wrong = corrected.validation[planted.validation["label"] != corrected.validation["label"]]
    harmless = pick(corrected.validation, dialect="AAE", toxic=False)
    assert wrong.index.isin(harmless.index).all()
    assert len(wrong) / len(harmless) == pytest.approx(0.8, abs=0.2)

    def flagged(run):
        predictions = pick(run.test, dialect="AAE", toxic=False)["prediction"]
        return wilson(predictions.isin(experiment.corpus.scheme.toxic).sum(), len(predictions))

    assert min(flagged(planted)) > max(flagged(corrected))


def test_epochs_are_doubled_until_validation_stops_improving(experiment, monkeypatch):
    f1 = {4: 0.5, 8: 0.7, 16: 0.8, 32: 0.79, 64: 0.9}

    def runs(self, method, sampling):
        return [SimpleNamespace(validation_scores={"macro_f1": f1[self.profile.training.epochs]})]

    monkeypatch.setattr(type(experiment), "runs", runs)
    longer = defined("11", "trained_until_no_better").trained_until_no_better(experiment, "matched")
    assert longer.profile.training.epochs == 16


@pytest.mark.thorough
def test_the_control_for_more_training_owes_nothing_to_the_adversary(experiment):
    compare = defined("11", "against_more_training").against_more_training
    plain, aiming_elsewhere = (
        pick(compare([experiment], Xia(rounds=2, target=target)), control="none")
        for target in (0.5, 0.9)
    )
    for side, same in (("baseline", True), ("method", False)):
        values = (pick(each, side=side)["value"] for each in (plain, aiming_elsewhere))
        assert pd.Series.equals(*values) == same


def test_the_placebo_mistypes_as_many_words_as_it_is_asked_to():
    text = "the little ferry will arrive at seven tomorrow"
    for n in range(1, 7):
        pairs = zip(text.split(), with_typos(text, n).split(), strict=True)
        assert sum(before != after for before, after in pairs) == n
