"""A run depends on nothing but its own code, data and settings, and says when it is reused."""

import random
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from test_contract import METHODS

from hatelib import HatelibError
from hatelib.culture import CultureExperiment, Majority
from hatelib.data import demo
from hatelib.data.annotations import build
from hatelib.data.labels import BINARY
from hatelib.debias import Baseline, Counterfactual, GlobalThreshold, Method, Xia, losses
from hatelib.debias.learning import failure_to_learn
from hatelib.profiles import get_profile
from hatelib.runs.store import RunStore

SMALL = {"max_length": 16, "epochs": 6}


@dataclass(frozen=True)
class Frozen(Method):
    def train(self, trainer):
        trainer.network.encoder.trainable = False
        trainer.fit(losses.negation_loss, strength=0)


@dataclass(frozen=True)
class Vandal(Method):
    """Trains as the baseline does, and then spoils everything that it was handed."""

    def train(self, trainer):
        Baseline().train(trainer)
        trainer.network.encoder.last.dropout.rate = 0.9
        trainer.network.classifier.logits.activation = lambda logits: -logits
        trainer.network.adversary.trainable = False
        trainer.train["label"] = trainer.validation["label"] = "calm"
        np.random.seed(7)  # noqa: NPY002
        random.seed(7)


@dataclass(frozen=True)
class Half(Method):
    def train(self, trainer):
        trainer.fit(losses.task_loss, parts=["classifier"], rows=trainer.train.sample(frac=0.5))


@pytest.fixture(scope="module")
def small(make_experiment):
    return make_experiment(600, **SMALL)


def with_empty_store(experiment, folder):
    return experiment.variant("again", store=RunStore(folder))


@pytest.mark.slow
@pytest.mark.parametrize(
    "chosen",
    [
        pytest.param([Baseline(), Xia(), Counterfactual()], id="three methods"),
        pytest.param(METHODS, id="every method", marks=pytest.mark.thorough),
    ],
)
def test_no_run_depends_on_the_runs_before_it(small, tmp_path, chosen):
    ours = [Xia(rounds=2) if each.name == "xia" else each for each in chosen]
    ours = [each for each in ours if each.trained_by() is each]
    methods, found = [Frozen(), Vandal(), *ours, Half()], []
    for at, order in enumerate((methods, methods[::-1])):
        experiment = with_empty_store(small, tmp_path / str(at))
        found.append({method: experiment.run(method).test for method in order})
    for method in methods:
        pd.testing.assert_frame_equal(found[0][method], found[1][method], check_exact=True)
    # What they did to the network took effect, in their own runs.
    baseline, frozen, vandal = (found[0][each] for each in (Baseline(), Frozen(), Vandal()))
    assert not np.allclose(frozen["probe"], baseline["probe"], atol=0.01)
    assert np.corrcoef(vandal["toxic_score"], baseline["toxic_score"])[0, 1] < -0.5


def test_freezing_a_part_between_two_fits_takes_effect(small):
    trainer = small.trainer()
    for frozen in (False, True):
        trainer.network.classifier.hidden.trainable = not frozen
        before = trainer.network.classifier.get_weights()
        trainer.fit(losses.task_loss, parts=["classifier"], epochs=1)
        same = list(map(np.array_equal, before, trainer.network.classifier.get_weights()))
        assert same == [frozen, frozen, False, False]
    trainer.network.classifier.trainable = False
    with pytest.raises(HatelibError, match="nothing could learn"):
        trainer.fit(losses.task_loss, parts=["classifier"])


@pytest.mark.parametrize("name", ["settings", "network", "epochs", "encoder_rate"])
def test_an_assignment_that_could_not_take_effect_is_refused(small, name):
    with pytest.raises(HatelibError, match=f"trainer.{name} would have no effect"):
        setattr(small.trainer(), name, None)


@dataclass(frozen=True)
class VersionedHalf(Half):
    version = 1


def test_your_run_is_stored_only_under_a_version_and_then_says_so(small, tmp_path, capsys):
    experiment, said = with_empty_store(small, tmp_path), []
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    for asked, method in [(experiment, Half())] * 2 + [(experiment, VersionedHalf())] * 2:
        asked.run(method)
        said.append(capsys.readouterr().err)
    experiment.afresh().run(VersionedHalf())
    said.append(capsys.readouterr().err)
    assert ["Trained " in each for each in said] == [True, True, True, False, True]
    assert ["`experiment.afresh()`" in each for each in said] == [False, False, False, True, False]
    assert "`np.random.seed` outside it has no effect" in said[0]
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_a_constant_that_your_loss_reads_takes_effect_at_each_fit(small):
    def loss(network, batch):
        return scale * losses.task_loss(network, batch)

    trainer, unchanged = small.trainer(), []
    for scale in (0, 1):  # noqa: B007  (the loss reads it)
        before = trainer.network.classifier.get_weights()[0]
        trainer.fit(loss, parts=["classifier"], epochs=1)
        unchanged.append(np.array_equal(before, trainer.network.classifier.get_weights()[0]))
    assert unchanged == [True, False]


def test_a_loss_of_ours_that_is_replaced_is_trained_and_leaves_no_trace(small, monkeypatch):
    before = small.run(Baseline()).test
    monkeypatch.setattr(losses, "task_loss", lambda *_: 0.0)
    assert not np.allclose(small.run(Baseline()).test["toxic_score"], before["toxic_score"])
    monkeypatch.undo()
    pd.testing.assert_frame_equal(small.run(Baseline()).test, before)


def test_an_edit_to_a_runs_table_does_not_reach_the_next_request(small):
    before = small.run(Baseline()).test.copy()
    given = small.run(Baseline()).test
    given["prediction"] = "spoilt"
    pd.testing.assert_frame_equal(small.run(Baseline()).test, before)


def test_an_edit_to_the_corpus_takes_effect(small):
    copy = replace(small.corpus, tweets=small.corpus.tweets.copy())
    experiment = small.variant("edited", corpus=copy)
    before = experiment.run(Method()).test
    experiment.corpus.tweets["text"] = "the same"
    after = experiment.run(Method()).test
    assert np.ptp(after["toxic_score"]) < 1e-6 < np.ptp(before["toxic_score"])


@dataclass(frozen=True)
class Spoiler:
    name: str = "spoiler"

    def predict(self, task):
        task.train["label"] = 1
        return np.zeros(len(task.rows))


def test_the_culture_study_sees_an_edit_to_its_data_and_none_by_a_model(store):
    rows = demo.annotations(30, 24, 10)
    data = build("generated", rows, rows[["region"]], [])
    experiment = CultureExperiment(data, get_profile("demo"), store)
    experiment.run(Spoiler(), "post", 0)
    share = experiment.run(Majority(), "post", 0)["score"].mean()
    data.records["label"] = 1 - data.records["label"]
    assert 0.2 < share < 0.8
    assert experiment.run(Majority(), "post", 0)["score"].mean() == pytest.approx(1 - share)


@pytest.mark.parametrize(
    ("scores", "threshold", "failure"),
    [
        (np.arange(40), 20, ""),
        (np.arange(40), 0, "flags every"),
        (np.arange(40), 99, "flags no"),
        (np.arange(40) % 2, 1, "is no better than chance"),
        (-np.arange(40), -20, "is no better than chance"),
    ],
)
def test_a_model_that_has_learnt_nothing_is_known(scores, threshold, failure):
    rows = pd.DataFrame({"toxic": np.arange(40) >= 20, "toxic_score": scores})
    rows["prediction"] = np.where(scores >= threshold, "toxic", "benign")
    found = failure_to_learn(rows, BINARY)
    assert (found.startswith(failure), bool(found)) == (True, bool(failure))


@dataclass(frozen=True)
class FlagEverything(GlobalThreshold):
    def threshold(self, evidence):
        return 0.0


def test_it_gets_one_warning(experiment, capsys):
    assert experiment.has_learnt(Baseline())
    assert "learnt nothing" not in capsys.readouterr().err
    assert not experiment.has_learnt(Baseline(), FlagEverything())
    assert capsys.readouterr().err.count("flags every validation text") == 1


def test_a_recall_in_per_cent_is_refused():
    with pytest.raises(HatelibError, match=r"such as 0\.95"):
        GlobalThreshold(95)
