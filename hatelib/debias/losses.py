"""The losses, each a few lines that mirror its equation.

A loss takes the network, a `Batch` and its own settings, and returns one number.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from hatelib.encoder.backend import Tensor, ops

if TYPE_CHECKING:
    from hatelib.debias.network import Network


class Batch(NamedTuple):
    """One tensor a field, with a row a text."""

    features: Tensor  # E(x)
    label: Tensor  # y, the class's position in the scheme
    dialect: Tensor  # z: 1 for AAE, 0 otherwise
    tagged: Tensor  # 1 where the dialect is known
    weight: Tensor  # the row's weight in the task loss, 1 unless the method says otherwise


def task_loss(network: Network, batch: Batch) -> Tensor:
    """L(C(E(x)), y): the classifier's cross-entropy."""
    logits = network.classifier(batch.features)
    errors = ops.sparse_categorical_crossentropy(batch.label, logits, from_logits=True)
    return ops.mean(batch.weight * errors)


def dialect_error(logits: Tensor, target: Tensor, batch: Batch) -> Tensor:
    """The adversary's cross-entropy against a target, over the rows whose dialect is known."""
    errors = ops.softplus(logits) - target * logits
    return ops.sum(batch.tagged * errors) / ops.maximum(ops.sum(batch.tagged), 1)


def adversary_loss(network: Network, batch: Batch) -> Tensor:
    """L(A(E(x)), z): how badly the adversary guesses the dialect."""
    return dialect_error(network.adversary(batch.features), batch.dialect, batch)


def debias_loss(network: Network, batch: Batch, alpha: Tensor, target: Tensor) -> Tensor:
    """α L(C(E(x)), y) + (1 − α) L(A(E(x)), 0.5): classify well, and leave the adversary unsure."""
    confusion = dialect_error(network.adversary(batch.features), target, batch)
    return alpha * task_loss(network, batch) + (1 - alpha) * confusion


def negate_gradient(x: Tensor, strength: Tensor) -> Tensor:
    """x itself on the way forward, and −λ times the gradient on the way back."""
    frozen = ops.stop_gradient(x)
    return frozen - strength * (x - frozen)


def negation_loss(network: Network, batch: Batch, strength: Tensor) -> Tensor:
    """Both heads learn, and the encoder gets the adversary's gradient times −λ."""
    negated = batch._replace(features=negate_gradient(batch.features, strength))
    return task_loss(network, batch) + adversary_loss(network, negated)
