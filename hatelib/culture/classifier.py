"""Hate perception (Eq. 4) and the classifier over it (Eq. 5).

It is written in NumPy, gradient included, because a perception is a sparse sum over thousands of
combinations and Keras has no sparse gradient that its backends share. The tests check the
gradient against finite differences.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from hatelib.culture.matrix import Sparse
from hatelib.culture.task import log_loss

Weights = dict[str, np.ndarray]
UNITS = 32
RATE = 0.03
ALPHA_RATE = 30  # An α is one of hundreds in a mean, so it has to move far to matter.
STEPS = 200
PATIENCE = 30  # The validation loss pauses, once q is fitted, before α begins to help.
DECAY = {"perception": 1e-4, "q": 1e-3, "text": 3e-3, "output": 1e-3, "alpha": 1e-7}


def perception(holdings: Sparse, alpha: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Eq. 4: for each annotator, the sum of α times [p, b] over their combinations."""
    return np.asarray(holdings @ (alpha[:, None] * vectors))


def one_hot(index: np.ndarray, size: int) -> Sparse:
    """A row for each entry of `index`, with a 1 in that column. An entry of −1 has none."""
    rows = np.flatnonzero(index >= 0)
    return Sparse((np.ones(len(rows), "float32"), (rows, index[rows])), (len(index), size))


@dataclass(frozen=True)
class PerceptionClassifier:
    """f(HP(u), q, s): one hidden layer, beside a linear path from the same inputs.

    Rows refer to inputs by one-hot matrices, so that each annotator and post is computed once.
    `tables` has the inputs in use, among "perception" (a vector a combination), "q" and "text".
    `decay` replaces any of the weight decays.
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

    def forward(self, weights: Weights, rows: dict[str, Sparse]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's logit, and its hidden units."""
        total = weights["bias"]
        for name, table in self.tables.items():
            projected = table @ weights[name]
            if name == "perception":  # Projecting before the sum is the same, and cheaper.
                projected = perception(self.holdings, 1 + weights["alpha"], projected)
            total = total + rows[name] @ projected
        hidden = np.tanh(total[:, 1:])
        return total[:, 0] + hidden @ weights["output"], hidden

    def gradient(self, weights: Weights, rows: dict[str, Sparse], labels: np.ndarray) -> Weights:
        """The gradient of the mean cross-entropy."""
        logits, hidden = self.forward(weights, rows)
        error = (expit(logits) - labels) / len(labels)
        back = np.column_stack([error, error[:, None] * weights["output"] * (1 - hidden**2)])
        gradient = {"bias": back.sum(axis=0), "output": error @ hidden}
        for name, table in self.tables.items():
            gathered = rows[name].T @ back
            if name == "perception":
                gathered = self.holdings.T @ gathered
                if self.learn_alpha:
                    gradient["alpha"] = (gathered * (table @ weights[name])).sum(axis=1)
                gathered = gathered * (1 + weights["alpha"])[:, None]
            gradient[name] = table.T @ gathered
        return gradient

    def fit(
        self,
        train: tuple[dict[str, Sparse], np.ndarray],
        validation: tuple[dict[str, Sparse], np.ndarray],
        seed: int,
    ) -> Weights:
        """Full-batch Adam, keeping the weights with the lowest validation loss."""
        weights = self.initial(seed)
        moments = {name: (0 * value, 0 * value) for name, value in weights.items()}
        best, best_loss, best_step = weights, np.inf, 0
        for step in range(1, STEPS + 1):
            weights = dict(weights)
            for name, slope in self.gradient(weights, *train).items():
                slope = slope + (DECAY | self.decay).get(name, 0) * weights[name]
                mean, square = moments[name]
                mean, square = moments[name] = (
                    0.9 * mean + 0.1 * slope,
                    0.99 * square + 0.01 * slope**2,
                )
                move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
                weights[name] = weights[name] - RATE * (ALPHA_RATE if name == "alpha" else 1) * move
            loss = log_loss(self.forward(weights, validation[0])[0], validation[1])
            if loss < best_loss - 1e-5:
                best, best_loss, best_step = weights, loss, step
            if step - best_step > PATIENCE:
                break
        return best
