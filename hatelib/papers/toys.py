"""hatelib's own network at a toy's size, to check a notebook's few lines against."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

import hatelib.encoder  # noqa: F401  (sets TensorFlow's options before Keras loads it)

# isort: split
import keras

from hatelib.debias.counterfactual import pairing_loss
from hatelib.debias.losses import Batch, task_loss
from hatelib.debias.network import Head
from hatelib.encoder.checkpoint import Architecture
from hatelib.encoder.layers import FirstTokenBlock, set_matrices
from hatelib.encoder.steps import Step


def attend(tokens: np.ndarray, query: np.ndarray, key: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The standard encoder's trainable layer, with one head and no biases, on one text."""
    width = len(query)
    block = FirstTokenBlock(Architecture(0, 0, 1, width, 1, 0), 0, "float32", feed_forward=False)
    layers = {"query": query, "key": key, "value": value, "mix": np.eye(width)}
    for name, matrix in layers.items():
        layer = getattr(block, name)
        set_matrices(layer, [matrix, np.zeros(width)][: len(layer.weights)])
    text = keras.ops.convert_to_tensor(tokens[None], "float32")
    return np.asarray(block([text], np.ones((1, 1, len(tokens)), bool))[0][0])


def train(
    weights: Sequence[np.ndarray], features: np.ndarray, labels: np.ndarray
) -> tuple[float, list[np.ndarray]]:
    """A classifier's loss, and its two matrices after one step of the study's optimiser."""
    hidden, output = weights
    head = Head(len(hidden), len(output), output.shape[1])
    head.set_weights([hidden, np.zeros(hidden.shape[1]), output, np.zeros(output.shape[1])])
    network: Any = SimpleNamespace(classifier=head)
    batch = {"features": features.astype("float32"), "labels": labels.astype("int32")}

    def loss(inputs: dict[str, Any]) -> Any:
        return task_loss(network, Batch(inputs["features"], inputs["labels"], None, None, 1.0))

    before = float(loss(batch))
    Step(head, loss, [(head.trainable_variables, 0.01)]).update(batch, 1.0)
    return before, head.get_weights()[::2]


def pairing_penalty(logits: np.ndarray, partners: np.ndarray) -> float:
    """What logit pairing adds to the loss, for a classifier whose logits are given."""
    network: Any = SimpleNamespace(classifier=lambda x: x, adversary=lambda x: x[:, 0])
    ones, (logits, partners) = np.ones(len(logits), "float32"), np.array([logits, partners], "f")
    batch = Batch(logits, ones.astype("int32"), ones, ones, ones)
    paired, plain = (pairing_loss(network, batch, partners, ones, strength) for strength in (1, 0))
    return float(paired - plain)


def one_tagged_row() -> Batch:
    """A batch of one text whose dialect is known, to try a loss on."""
    return Batch(None, None, np.ones(1, "float32"), np.ones(1, "float32"), None)


def value_and_slope(f: Callable[[Any], Any], x: float) -> list[float]:
    """f(x) and its derivative, under whichever backend Keras is using."""
    if keras.backend.backend() == "jax":
        import jax

        return [float(each) for each in jax.value_and_grad(f)(x)]
    import tensorflow as tf

    with tf.GradientTape() as tape:
        value = f(variable := tf.Variable(x))
    return [float(value), float(tape.gradient(value, variable))]
