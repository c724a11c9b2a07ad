"""Biased matrix factorisation (Eq. 2 and 3), by alternating least squares."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits

from hatelib.culture.matrix import Sparse
from hatelib.profiles import require


@dataclass(frozen=True)
class Factors:
    """μ, and a row [p, b] for each combination and [q, b] for each post: the bias comes last."""

    mean: float
    combinations: np.ndarray
    posts: np.ndarray

    def predict(self, rows: slice = slice(None)) -> np.ndarray:
        """Eq. 2: μ + b_c + b_w + qᵀp, for some combinations and every post."""
        p, q = self.combinations[rows], self.posts
        return np.asarray(self.mean + p[:, -1:] + q[:, -1] + p[:, :-1] @ q[:, :-1].T)


@dataclass(frozen=True)
class Factoriser:
    """Minimises Eq. 3 over the "observed" cells, or over "all" with the others taken as zero.

    The penalty is inside the sum, as the paper writes it, so it is paid once for each cell.
    """

    dimensions: int = 128
    penalty: float = 0.01
    cells: str = "observed"
    sweeps: int = 4

    def __post_init__(self) -> None:
        require(self.cells in ("observed", "all"), "cells", self.cells, "observed or all")
        for name in ("dimensions", "penalty", "sweeps"):
            require(getattr(self, name) > 0, name, getattr(self, name), "above 0")

    def fit(self, matrix: Sparse, copies: np.ndarray, seed: int = 0) -> Factors:
        """Factorise a matrix in which row l stands for `copies[l]` identical rows."""
        counts = (
            np.diff(matrix.indptr)
            if self.cells == "observed"
            else np.full(len(copies), matrix.shape[1])
        )
        mean = float(copies @ matrix.sum(axis=1) / (copies @ counts))
        rng = np.random.default_rng(seed)
        posts = rng.normal(0, 0.1, (matrix.shape[1], self.dimensions + 1)).astype("float32")
        by_post = matrix.T.tocsr()
        for _ in range(self.sweeps):
            combinations = self.solve(matrix, mean, posts, np.ones(len(posts)))
            posts = self.solve(by_post, mean, combinations, copies)
        return Factors(mean, combinations, posts)

    def solve(
        self, matrix: Sparse, mean: float, others: np.ndarray, copies: np.ndarray
    ) -> np.ndarray:
        """With one side's vectors fixed, each row of the other is a ridge regression."""
        root = np.sqrt(copies).astype("float32")
        design = np.column_stack([others[:, :-1], np.ones(len(others), "float32")]) * root[:, None]
        offset = mean + others[:, -1]
        if self.cells == "all":
            gram = design.T @ design + self.penalty * copies.sum() * np.eye(design.shape[1])
            moments = matrix @ (design * root[:, None]) - (offset * root) @ design
            return np.linalg.solve(gram, moments.T).T.astype("float32")
        targets = (matrix.data - offset[matrix.indices]) * root[matrix.indices]
        solved = np.zeros((matrix.shape[0], design.shape[1]), "float32")
        with threadpool_limits(1, "blas"):  # The systems are too small to share among threads.
            for row in np.flatnonzero(np.diff(matrix.indptr)):
                cells = slice(*matrix.indptr[row : row + 2])
                seen = matrix.indices[cells]
                solved[row] = _ridge(
                    design[seen], targets[cells], self.penalty * copies[seen].sum()
                )
        return solved

    def loss(self, matrix: Sparse, copies: np.ndarray, factors: Factors) -> float:
        """Eq. 3, as a mean over its cells."""
        sizes = [(each**2).sum(axis=1) for each in (factors.combinations, factors.posts)]
        total = count = 0.0
        for start in range(0, matrix.shape[0], 1000):
            rows = slice(start, start + 1000)
            block = matrix[rows]
            seen = Sparse((np.ones(block.nnz), block.indices, block.indptr), block.shape).toarray()
            weight = copies[rows, None] * (seen if self.cells == "observed" else np.ones_like(seen))
            errors = (block.toarray() - factors.predict(rows)) ** 2
            total += (weight * (errors + self.penalty * (sizes[0][rows, None] + sizes[1]))).sum()
            count += weight.sum()
        return total / count


def _ridge(x: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """argmin |xw − y|² + penalty |w|², through the smaller of xᵀx and xxᵀ."""
    dual = len(x) < x.shape[1]
    gram = blas.ssyrk(1.0, x.T, trans=dual, lower=True)
    gram.flat[:: len(gram) + 1] += penalty
    _, solution, failed = lapack.sposv(gram, y if dual else y @ x, lower=True, overwrite_a=True)
    require(not failed, "penalty", penalty, "larger, for the factorisation to be stable")
    return np.asarray(solution @ x if dual else solution)
