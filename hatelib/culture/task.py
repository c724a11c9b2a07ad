"""What a model of the culture study may see, and the interface that the models share."""

import functools
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from hatelib.culture.combinations import Combinations
from hatelib.runs.naming import fingerprint
from hatelib.runs.store import RunStore


class Origin(NamedTuple):
    """Where a task's records and embeddings come from."""

    dataset: str
    encoders: list[str]
    precision: str


@dataclass(frozen=True)
class Task:
    """One split. `queries` are the (post, annotator) pairs to predict, and carry no labels."""

    protocol: str
    seed: int
    train: pd.DataFrame
    validation: pd.DataFrame
    queries: pd.DataFrame
    texts: list[str]
    annotators: pd.DataFrame
    store: RunStore
    embeddings: Callable[[], list[np.ndarray]]
    combinations: Callable[[int], Combinations]
    origin: Origin

    def copy(self) -> "Task":
        """The same task, none of whose tables or arrays is shared with this one."""
        tables = ("train", "validation", "queries", "texts", "annotators")
        return replace(
            self,
            **{name: getattr(self, name).copy() for name in tables},
            embeddings=lambda: deepcopy(self.embeddings()),
            combinations=lambda size: deepcopy(self.combinations(size)),
        )

    @functools.cached_property
    def key(self) -> str:
        """A hash of all that a model is given."""
        records = (self.train, self.validation, self.queries)
        given = (records, self.texts, self.annotators, self.origin.encoders)
        return fingerprint(self.protocol, self.seed, given)

    @functools.cached_property
    def rows(self) -> pd.DataFrame:
        """The training rows, the validation rows and the queries, in that order."""
        return pd.concat([self.train, self.validation, self.queries])[["post", "annotator"]]

    @property
    def parts(self) -> tuple[slice, slice, slice]:
        """Where those three are in `rows`."""
        first, second = len(self.train), len(self.train) + len(self.validation)
        return slice(first), slice(first, second), slice(second, None)

    @functools.cached_property
    def _principal(self) -> np.ndarray:
        """The texts on the training posts' principal axes, with each encoder weighing the same."""
        seen = np.unique(self.train["post"])
        scaled = np.hstack(
            [
                (each - each[seen].mean(axis=0))
                / (each[seen].std(axis=0) + 1e-9)
                / each.shape[1] ** 0.5
                for each in self.embeddings()
            ]
        ).astype(float)
        return np.asarray(scaled @ _principal_axes(scaled[seen].tobytes(), len(seen)))

    def text_components(self, n: int) -> np.ndarray:
        """Each post's first `n` principal components, with a mean squared length of 1."""
        components, seen = self._principal[:, :n], self.train["post"].unique()
        return np.asarray(components / np.sqrt((components[seen] ** 2).sum(axis=1).mean() + 1e-12))


@functools.lru_cache(maxsize=1)
def _principal_axes(vectors: bytes, count: int) -> np.ndarray:
    """The directions in which some centred vectors vary, as columns, with the widest first.

    This takes seconds, and most splits train on the same posts, so the last answer is remembered.
    The vectors come as bytes because an array cannot be the key of a cache.
    """
    x = np.frombuffer(vectors).reshape(count, -1)
    return np.ascontiguousarray(np.linalg.eigh(x.T @ x)[1][:, ::-1])


class CultureModel(Protocol):
    """A frozen dataclass of settings that can answer a task."""

    @property
    def name(self) -> str:
        """Its name in tables."""

    def predict(self, task: Task) -> np.ndarray:
        """P(hate) for each of `task.rows`."""


def log_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    """The mean cross-entropy."""
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))
