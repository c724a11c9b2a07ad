"""The training code. test_backends.py runs this file again under JAX."""

import subprocess
import sys
from dataclasses import dataclass

import keras
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from hatelib import HatelibError
from hatelib.debias import (
    Baseline,
    Beutel,
    GlobalThreshold,
    GuessedDialect,
    Method,
    Model,
    Xia,
    losses,
)
from hatelib.debias.engine import PARTS
from hatelib.debias.hiding import conditional_loss
from hatelib.debias.papers import choose
from hatelib.encoder.steps import Step


def changed_parts(trainer, step):
    before = {part: getattr(trainer.network, part).get_weights() for part in PARTS}
    step()
    after = {part: getattr(trainer.network, part).get_weights() for part in PARTS}
    return {part for part in PARTS if not all(map(np.array_equal, before[part], after[part]))}


def test_each_xia_phase_changes_only_its_own_weights(experiment):
    trainer, xia = experiment.trainer(start=Baseline()), Xia()
    rows = trainer.sample(256)
    for _ in range(2):  # In the second round, each optimiser has momentum.
        assert changed_parts(trainer, lambda: xia.train_adversary(trainer, rows)) == {"adversary"}
        assert changed_parts(trainer, lambda: xia.debias(trainer, rows)) == {
            "encoder",
            "classifier",
        }


def gradients(network, loss, part):
    variables = getattr(network, part).trainable_variables
    if keras.backend.backend() == "jax":
        import jax

        def pure(values):
            with keras.StatelessScope(list(zip(variables, values, strict=True))):
                return loss()

        found = jax.grad(pure)([variable.value for variable in variables])
    else:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            value = loss()
        found = tape.gradient(value, variables, unconnected_gradients="zero")
    return np.concatenate([np.ravel(each) for each in found])


@pytest.mark.parametrize("strength", [0.0, 0.5, 2.0])
def test_the_encoder_gets_exactly_minus_lambda_times_the_adversary_gradient(experiment, strength):
    network = experiment.trainer().network
    inputs = keras.tree.map_structure(
        keras.ops.convert_to_tensor, experiment.states.batch(np.arange(8), [32])
    )
    ones, dialect = np.ones(8, "float32"), np.arange(8, dtype="float32") % 2

    def batch():  # A weight of zero switches the task loss off.
        return losses.Batch(network.features(inputs), np.zeros(8, "int32"), dialect, ones, 0 * ones)

    for part, factor in (("encoder", -strength), ("adversary", 1)):
        plain = gradients(network, lambda: losses.adversary_loss(network, batch()), part)
        negated = gradients(network, lambda: losses.negation_loss(network, batch(), strength), part)
        assert np.abs(plain).max() > 1e-3
        np.testing.assert_array_equal(negated, factor * plain)


def test_the_conditional_adversary_judges_each_label_apart(experiment):
    network, rng = experiment.trainer().network, np.random.default_rng(0)
    ones, features = np.ones(8, "float32"), rng.normal(size=(8, 64)).astype("float32")
    batch = losses.Batch(features, np.array([0, 2] * 4, "int32"), ones, ones, ones)
    output_biases = gradients(network, lambda: conditional_loss(network, batch, 1.0), "adversary")[
        -4:
    ]
    assert (output_biases != 0).tolist() == [False, True, False, True]


def test_the_baseline_is_not_touched_by_its_adversary(experiment):
    outcomes = []
    for flip in (False, True):
        trainer = experiment.trainer()
        swapped = trainer.train["dialect"].map({"AAE": "WAE", "WAE": "AAE"})
        trainer.fit(
            losses.negation_loss,
            rows=trainer.train.assign(dialect=swapped) if flip else None,
            epochs=1,
            strength=0,
        )
        outcomes.append(trainer.predict(trainer.validation))
    np.testing.assert_array_equal(outcomes[0]["scores"], outcomes[1]["scores"])
    assert not np.allclose(outcomes[0]["adversary"], outcomes[1]["adversary"])


def test_a_run_does_not_depend_on_the_runs_before_it(experiment):
    plain = experiment.run(Baseline()).test
    experiment.run(Beutel(2))
    pd.testing.assert_frame_equal(experiment.run(Beutel(0)).test, plain, check_exact=True)


def test_xia_is_tested_at_the_round_that_it_kept(experiment):
    run = experiment.run(Xia(rounds=3))
    assert run.history["phase"].tolist() == ["pre-train", *["adversary", "debias"] * 3]
    (kept,) = run.history.dropna(subset="kept").to_dict("records")
    assert kept["phase"] == "debias"
    assert run.validation_scores == pytest.approx(
        {name: kept[name] for name in run.validation_scores}
    )


def test_choosing_does_not_reward_flagging_nothing():
    names = ("macro_f1", "toxic_recall", "fpr_aae")
    scores = [
        (0.75, 0.95, 0.2),
        (0.3, 0.0, 0.0),
        (0.74, 0.94, 0.1),
        (0.76, 0.95, 0.15),
        (0.6, 0.9, 0.3),
    ]
    baseline, silent, fair, accurate, poor = (
        dict(zip(names, each, strict=True)) for each in scores
    )
    assert choose([silent, fair, accurate], baseline) == 1
    assert choose([silent, poor], baseline) == 1


def test_a_constant_that_a_loss_reads_is_not_kept_by_the_compiled_step(experiment):
    scale = [1.0]

    def loss(network, batch):
        return scale[0] * losses.task_loss(network, batch)

    @dataclass(frozen=True)
    class Mine(Method):
        def train(self, trainer):
            trainer.fit(loss, parts=["classifier"])

    learning = experiment.run(Mine()).validation_scores["accuracy"]
    scale[0] = -1.0
    assert experiment.run(Mine()).validation_scores["accuracy"] < 0.4 < learning


def test_adam_matches_numpy_with_a_token_that_repeats_in_a_batch():
    rng, network = np.random.default_rng(0), keras.Layer()
    table = network.add_weight((4, 3), "zeros")
    network.built = True

    def loss(batch):
        return keras.ops.sum((keras.ops.take(table, batch["ids"], axis=0) - batch["y"]) ** 2)

    step = Step(network, loss, [([table], 0.03)])
    expected, mean, square = np.zeros((3, 4, 3))
    for t, rate in enumerate([1, 0.5, 1, 0.25], start=1):
        ids, y = rng.choice(3, 64, p=[0.9, 0.05, 0.05]), rng.normal(1, 1, (64, 3))
        step.update({"ids": ids.astype("int32"), "y": y.astype("float32")}, rate)
        slope = np.eye(4)[ids].T @ (2 * (expected[ids] - y))
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        expected -= 0.03 * rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-7)
        np.testing.assert_allclose(table.numpy(), expected, atol=1e-5)


def test_the_debias_loss_is_the_papers_equation(experiment):
    network, rng = experiment.trainer().network, np.random.default_rng(0)
    features, label = rng.normal(size=(8, 64)).astype("float32"), rng.integers(3, size=8)
    ones, tagged = np.ones(8, "float32"), np.array([1] * 6 + [0] * 2, "float32")
    classes = softmax(np.asarray(network.classifier(features)), axis=1)
    aae = expit(np.asarray(network.adversary(features)))[:6]
    task = log_loss(label, classes, labels=range(3))
    confusion = -np.mean(0.3 * np.log(aae) + 0.7 * np.log(1 - aae))
    ours = losses.debias_loss(network, losses.Batch(features, label, ones, tagged, ones), 0.2, 0.3)
    assert float(ours) == pytest.approx(0.2 * task + 0.8 * confusion, rel=1e-5)


@pytest.mark.slow
def test_a_saved_model_predicts_the_same_in_a_new_process(experiment, tmp_path):
    method = GlobalThreshold(0.6, GuessedDialect(1.5))
    model, run = experiment.model(method), experiment.run(method)
    texts = experiment.corpus.tweets["raw"][run.test.index[:64]]
    here = model.predict(texts)
    np.testing.assert_allclose(here["toxic_score"], run.test["toxic_score"][:64], atol=1e-5)
    assert here["prediction"].tolist() == run.test["prediction"][:64].tolist()
    model.save(tmp_path / "model")
    texts.to_pickle(tmp_path / "texts")
    code = (
        "import pandas as pd; from hatelib.debias import Model; "
        "Model.load('model').predict(pd.read_pickle('texts')).to_pickle('there')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(pd.read_pickle(tmp_path / "there"), here, check_exact=True)
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:1000])
    with pytest.raises(HatelibError, match="Cannot load a model"):
        Model.load(tmp_path / "model")


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "mixed_bfloat16"])
def test_full_fine_tuning_trains_every_weight(make_experiment, precision):
    trainer = make_experiment(trainable_layers="all", precision=precision).trainer()
    before = trainer.network.encoder.get_weights()
    Beutel(0.1).train(trainer)
    assert not any(map(np.array_equal, before, trainer.network.encoder.get_weights()))
    assert trainer.evaluate()["accuracy"] > 0.6
