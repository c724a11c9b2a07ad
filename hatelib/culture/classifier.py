"""Hate perception (Eq. 4) and the classifier over it (Eq. 5).

It is written in NumPy, gradient included, because a perception is a sparse sum over thousands of
combinations and Keras has no sparse gradient that its backends share. The tests check the
gradient against finite differences.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hatelib.culture.matrix import Sparse
from hatelib.culture.task import log_loss

Weights = dict[str, np.ndarray]
UNITS = 32
RATE = 0.03
# α learns this many times faster than the other weights. Each α is one of hundreds in a person's
# mean, so it has to move far before it changes a prediction.
ALPHA_RATE = 30
STEPS = 200
# Steps to wait for a better validation loss. The wait is long because that loss stalls once the
# weights on q are fitted, and falls again only when α has had time to move.
PATIENCE = 30
DECAY = {"perception": 1e-4, "q": 1e-3, "text": 3e-3, "output": 1e-3, "alpha": 1e-7}


def perception(holdings: Sparse, alpha: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Eq. 4: for each annotator, the sum of α times [p, b] over their combinations."""
    return np.asarray(holdings @ (alpha[:, None] * vectors))


def one_hot(index: np.ndarray, size: int) -> Sparse:
    """A row for each entry of `index`, with a 1 in that column. An entry of −1 has none."""
    rows = np.flatnonzero(index >= 0)
    return Sparse((np.ones(len(rows), "float32"), (rows, index[rows])), (len(index), size))


class Projected(NamedTuple):
    """The inputs times their weights. This is most of a step's work, so it is done only once.

    `tables` has each input's table times its weights. `effects` has what each annotator, q and
    text adds to the units, one input below another.
    """

    tables: dict[str, np.ndarray]
    effects: np.ndarray


@dataclass(frozen=True)
class PerceptionClassifier:
    """f(HP(u), q, s): one hidden layer, beside a linear path from the same inputs.

    `tables` has the inputs in use, among "perception" (a vector a combination), "q" and "text".
    `decay` replaces any of the weight decays.

    The methods take `rows`, which has a row for each judgement: a `one_hot` matrix for each input,
    side by side in the order of `tables`. So each annotator and post is computed only once.
    """

    tables: dict[str, np.ndarray]
    holdings: Sparse
    learn_alpha: bool
    decay: dict[str, float] = field(default_factory=dict)

    def initial(self, seed: int) -> Weights:
        """Small random weights, and α = 1."""
        rng = np.random.default_rng(seed)
        shapes = {name: (table.shape[1], UNITS + 1) for name, table in self.tables.items()}
        weights = {name: rng.normal(0, 0.1, shape) for name, shape in shapes.items()}
        weights |= {
            "bias": np.zeros(UNITS + 1),
            "output": rng.normal(0, 0.1, UNITS),
            "alpha": np.zeros(self.holdings.shape[1]),
        }
        return {name: value.astype("float32") for name, value in weights.items()}

    def project(self, weights: Weights) -> Projected:
        """The part of the network that is the same for all rows."""
        tables = {name: table @ weights[name] for name, table in self.tables.items()}
        effects = dict(tables)
        if "perception" in tables:  # Projecting before the sum is the same, and cheaper.
            alpha = 1 + weights["alpha"]
            effects["perception"] = perception(self.holdings, alpha, tables["perception"])
        return Projected(tables, np.vstack(list(effects.values())))

    def forward(
        self, weights: Weights, projected: Projected, rows: Sparse
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's logit, and its hidden units."""
        linear = rows @ projected.effects[:, 0] + weights["bias"][0]
        hidden = np.tanh(rows @ projected.effects[:, 1:] + weights["bias"][1:])
        return linear + hidden @ weights["output"], hidden

    def gradient(
        self, weights: Weights, projected: Projected, rows: Sparse, labels: np.ndarray
    ) -> Weights:
        """The gradient of the mean cross-entropy."""
        logits, hidden = self.forward(weights, projected, rows)
        error = (expit(logits) - labels) / len(labels)
        hidden_error = rows.T @ (error[:, None] * (1 - hidden**2)) * weights["output"]
        by_effect, start = np.column_stack([rows.T @ error, hidden_error]), 0
        gradient = {"output": error @ hidden}
        for name, table in self.tables.items():
            size = self.holdings.shape[0] if name == "perception" else len(table)
            gathered, start = by_effect[start : start + size], start + size
            # Every row has one effect from each input, so any input's add up to that of the bias.
            gradient["bias"] = gathered.sum(axis=0)
            if name == "perception":
                gathered = self.holdings.T @ gathered
                if self.learn_alpha:
                    gradient["alpha"] = np.einsum("lu,lu->l", gathered, projected.tables[name])
                gathered = gathered * (1 + weights["alpha"])[:, None]
            gradient[name] = table.T @ gathered
        return gradient

    def logits(self, weights: Weights, rows: Sparse) -> np.ndarray:
        """Each row's log-odds of hate."""
        return self.forward(weights, self.project(weights), rows)[0]

    def fit(
        self, train: tuple[Sparse, np.ndarray], validation: tuple[Sparse, np.ndarray], seed: int
    ) -> Weights:
        """Full-batch Adam, keeping the weights with the lowest validation loss."""
        weights = self.initial(seed)
        projected = self.project(weights)
        moments = {name: (0 * value, 0 * value) for name, value in weights.items()}
        best, best_loss, best_step = weights, np.inf, 0
        for step in range(1, STEPS + 1):
            weights = dict(weights)
            for name, slope in self.gradient(weights, projected, *train).items():
                slope = slope + (DECAY | self.decay).get(name, 0) * weights[name]
                mean, square = moments[name]
                mean, square = moments[name] = (
                    0.9 * mean + 0.1 * slope,
                    0.99 * square + 0.01 * slope**2,
                )
                move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
                weights[name] = weights[name] - RATE * (ALPHA_RATE if name == "alpha" else 1) * move
            projected = self.project(weights)
            loss = log_loss(self.forward(weights, projected, validation[0])[0], validation[1])
            if loss < best_loss - 1e-5:
                best, best_loss, best_step = weights, loss, step
            if step - best_step > PATIENCE:
                break
        return best
