"""Leverage scores: how much of the space of perceptions each combination accounts for."""

import numpy as np

from hatelib.culture.representation import Representation
from hatelib.culture.task import Task
from hatelib.profiles import require

ORDERS = ("leverage", "frequency", "random")
_TOLERANCE = 1e-5  # Directions weaker than this, relative to the strongest, are rounding error.


def _basis(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    left, singular, right = np.linalg.svd(matrix.astype(float), full_matrices=False)
    kept = singular > _TOLERANCE * singular[0]
    return left[:, kept], singular[kept], right[kept]


def leverage_scores(vectors: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Each squared row length of U in E = UΣVᵀ, where E has each vector `copies` times."""
    left, _, _ = _basis(vectors * np.sqrt(copies)[:, None])
    return np.asarray((left**2).sum(axis=1) / copies)


def reconstruction_error(vectors: np.ndarray, copies: np.ndarray, chosen: np.ndarray) -> float:
    """The relative Frobenius error of projecting E onto the span of the `chosen` vectors."""
    whole = vectors * np.sqrt(copies)[:, None]
    _, _, span = _basis(vectors[np.unique(chosen)])
    return float(np.linalg.norm(whole - whole @ span.T @ span) / np.linalg.norm(whole))


def copies_of(found: Representation) -> np.ndarray:
    """How many combinations each of a representation's vectors stands for."""
    return np.bincount(found.row[found.row >= 0])


def ranking(found: Representation, order: str, task: Task) -> np.ndarray:
    """The combinations seen in training, first to last. Ties fall at random."""
    require(order in ORDERS, "order", order, f"one of {', '.join(ORDERS)}")
    seen = np.random.default_rng(task.seed).permutation(np.flatnonzero(found.row >= 0))
    if order == "random":
        return seen
    if order == "leverage":
        score = leverage_scores(found.vectors, copies_of(found))[found.row]
    else:
        score = found.members @ np.bincount(task.train["annotator"], minlength=len(task.annotators))
    return seen[np.argsort(-score[seen], kind="stable")]
