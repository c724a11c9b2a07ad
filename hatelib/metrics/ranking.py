"""Metrics of scores, which need no threshold or which set one."""

import numpy as np

from hatelib.metrics.intervals import Z


def threshold_for(toxic_scores: np.ndarray, recall: float) -> float:
    """The highest threshold that at least `recall` of these toxic texts' scores reach."""
    caught = int(np.ceil(recall * len(toxic_scores) - 1e-9))
    return float(np.sort(toxic_scores)[-caught]) if caught > 0 else np.inf


def auc_of_counts(toxic: np.ndarray, benign: np.ndarray) -> tuple[float, float, float, int]:
    """`intervals.auc` and its rows, from how many of each side have each score, lowest first."""
    sizes = int(toxic.sum()), int(benign.sum())
    if min(sizes) < 2:
        return np.nan, np.nan, np.nan, sum(sizes)
    # The share of the other side that a row with each score beats, ties counting half.
    above = (np.cumsum(benign) - benign / 2) / sizes[1]
    below = 1 - (np.cumsum(toxic) - toxic / 2) / sizes[0]
    value = float(toxic @ above / sizes[0])
    variance = sum(
        counts @ (wins - value) ** 2 / (n * (n - 1))
        for counts, wins, n in zip((toxic, benign), (above, below), sizes, strict=True)
    )
    half = Z * float(np.sqrt(variance))
    return value, max(0.0, value - half), min(1.0, value + half), sum(sizes)


class BiasAucs:
    """The three AUCs of Borkan and others (2019), for any subgroup of some scored rows."""

    def __init__(self, toxic: np.ndarray, scores: np.ndarray) -> None:
        distinct, rank = np.unique(scores, return_inverse=True)
        self._cell, self._size = rank + len(distinct) * ~toxic, 2 * len(distinct)
        self._everyone = self._counts(np.ones(len(toxic), bool))
        self.overall = auc_of_counts(*self._everyone)

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._cell[rows], minlength=self._size).reshape(2, -1)

    def of(self, member: np.ndarray) -> dict[str, tuple[float, float, float, int]]:
        """The subgroup's own AUC, and those that set one side of it against the background."""
        toxic, benign = own = self._counts(member)
        other_toxic, other_benign = self._everyone - own
        return {
            "auc": auc_of_counts(toxic, benign),
            "bpsn_auc": auc_of_counts(other_toxic, benign),
            "bnsp_auc": auc_of_counts(toxic, other_benign),
        }
