"""Linear models of who calls what hate: the simple baselines, and our own model."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.special import expit
from threadpoolctl import threadpool_limits

from hatelib.culture.classifier import one_hot
from hatelib.culture.matrix import Sparse
from hatelib.culture.task import Task, log_loss

# A block of features is the product `index @ table`, where `index` picks each row's post from the
# `table`. We keep the two apart, because the product would repeat a post's features for every row.
Block = tuple[Sparse, np.ndarray | Sparse | None]


def fit_logistic(blocks: Sequence[Block], labels: np.ndarray) -> np.ndarray:
    """Every row's logit under a logistic regression on the first `len(labels)` rows.

    Each weight has a standard normal prior, so a block's scale is its effects' prior spread.
    """
    ends = np.cumsum([(index if table is None else table).shape[1] for index, table in blocks])
    training = [(index[: len(labels)], table) for index, table in blocks]

    def logits(weights: np.ndarray, blocks: Sequence[Block]) -> np.ndarray:
        *parts, intercept = np.split(weights, ends)
        effects = (
            index @ (w if table is None else table @ w)
            for (index, table), w in zip(blocks, parts, strict=True)
        )
        return np.asarray(sum(effects, intercept))

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        z, penalised = logits(weights, training), np.append(weights[:-1], 0)
        error = expit(z) - labels
        slopes = [
            index.T @ error if table is None else table.T @ (index.T @ error)
            for index, table in training
        ]
        loss = len(labels) * log_loss(z, labels) + penalised @ penalised / 2
        return loss, np.concatenate([*slopes, [error.sum()]]) + penalised

    with threadpool_limits(1, "blas"):
        found = optimize.minimize(
            objective, np.zeros(ends[-1] + 1), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}
        )
    return logits(found.x, blocks)


def _best_on_validation(task: Task, candidates: Iterable[Sequence[Block]]) -> np.ndarray:
    fitted = (fit_logistic(blocks, task.train["label"].to_numpy()) for blocks in candidates)
    labels = task.validation["label"].to_numpy()
    return np.asarray(expit(min(fitted, key=lambda z: log_loss(z[task.parts[1]], labels))))


def _identities(task: Task) -> tuple[Sparse, Sparse]:
    posts = one_hot(task.rows["post"].to_numpy(), len(task.texts))
    return posts.astype(float), one_hot(
        task.rows["annotator"].to_numpy(), len(task.annotators)
    ).astype(float)


@dataclass(frozen=True)
class Majority:
    """Always the commoner training label."""

    name: str = "majority"

    def predict(self, task: Task) -> np.ndarray:
        return np.full(len(task.rows), task.train["label"].mean())


@dataclass(frozen=True)
class TextOnly:
    """A logistic regression on the text's embedding. Everyone gets the same answer.

    `spread` is the prior spread of its weights. With 0, it tries a few on the validation rows.
    """

    name: str = "text_only"
    spread: float = 0.0

    def predict(self, task: Task) -> np.ndarray:
        posts, text = _identities(task)[0], task.text_components(512)
        spreads = (self.spread,) if self.spread else (0.15, 0.3, 0.6, 3)
        return _best_on_validation(task, ([(posts, each * text)] for each in spreads))


@dataclass(frozen=True)
class IdLogistic:
    """A logistic regression on the post's id and the annotator's id: no text and no culture.

    `spread` is as in `TextOnly`.
    """

    name: str = "id_logistic"
    spread: float = 0.0

    def predict(self, task: Task) -> np.ndarray:
        both = sparse.hstack(_identities(task), format="csr")
        spreads = (self.spread,) if self.spread else (0.7, 1, 1.4)
        return _best_on_validation(task, ([(each * both, None)] for each in spreads))


@dataclass(frozen=True)
class MixedEffects:
    """Our model. Each field is the prior spread, in log-odds, of one kind of effect.

    A post's effect is what its text predicts plus a part of its own, and an annotator's is what
    their background predicts plus a part of their own. So a new post or person falls back on
    text or background, and the own parts keep the text weights from memorising the posts.
    """

    name: str = "mixed_effects"
    post: float = 1.0
    annotator: float = 0.7
    text: float = 1.5
    spelling: float = 1.0
    background: float = 0.15
    post_by_background: float = 0.2
    text_by_background: float = 0.1
    text_by_annotator: float = 0.6

    def predict(self, task: Task) -> np.ndarray:
        posts, annotators = _identities(task)
        post, who = task.rows["post"].to_numpy(), task.rows["annotator"].to_numpy()
        codes = [pd.factorize(column)[0][who] for _, column in task.annotators.items()]
        backgrounds = sparse.hstack(
            [one_hot(each, max(1, each.max() + 1)) for each in codes], format="csr"
        )
        spelling = _spelling(tuple(task.texts), tuple(np.unique(task.train["post"])))
        topics = Sparse(task.text_components(8)[post])
        blocks: list[Block] = [
            (self.post * posts, None),
            (self.annotator * annotators, None),
            (posts, self.text * task.text_components(512)),
            (posts, self.spelling * spelling),
            (self.background * backgrounds, None),
        ]
        for spread, pair in (
            (self.post_by_background, (posts, backgrounds)),
            (self.text_by_background, (topics, backgrounds)),
            (self.text_by_annotator, (topics, annotators)),
        ):
            if spread:
                blocks.append((spread * _crossed(*pair, task), None))
        return np.asarray(expit(fit_logistic(blocks, task.train["label"].to_numpy())))


@functools.lru_cache(maxsize=1)  # Each setting that is tried, and most splits, ask for the same.
def _spelling(texts: tuple[str, ...], seen: tuple[int, ...]) -> Sparse:
    """Each text's runs of two to five letters, weighted by how rare they are in those `seen`."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    return Sparse(ngrams.fit([texts[at] for at in seen]).transform(texts))


def _crossed(first: Sparse, second: Sparse, task: Task) -> Sparse:
    """Row by row, every product of a feature of `first` and one of `second` seen in training."""
    rows = np.repeat(np.arange(first.shape[0]), np.diff(first.indptr))
    pairs = second[rows].tocoo()
    row, column = (
        rows[pairs.row],
        first.indices[pairs.row].astype("int64") * second.shape[1] + pairs.col,
    )
    place = pd.Index(np.unique(column[row < len(task.train)])).get_indexer(column)
    seen = place >= 0
    values = (first.data[pairs.row] * pairs.data)[seen]
    return Sparse((values, (row[seen], place[seen])), (first.shape[0], max(1, place.max() + 1)))
