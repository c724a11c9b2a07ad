"""A corpus's classes, which of them are toxic, and the groups that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hatelib.errors import HatelibError

GROUPS = ("AAE", "WAE")


def positions(names: pd.Series, among: Sequence[str]) -> np.ndarray:
    """Each name's position among some, or −1. Looking up only the distinct ones is far quicker."""
    which, distinct = pd.factorize(names, use_na_sentinel=False)
    place = {name: at for at, name in enumerate(among)}
    return np.array([place.get(each, -1) for each in distinct], int)[which]


@dataclass(frozen=True)
class Scheme:
    """Class names, benign ones first. A label is stored as its position in `classes`.

    The first of each kind is the one that the dialect paper's gaps are about, its "normal" and
    its "abusive".
    """

    benign: tuple[str, ...]
    toxic: tuple[str, ...]

    @property
    def classes(self) -> tuple[str, ...]:
        """All the class names."""
        return (*self.benign, *self.toxic)

    @property
    def is_toxic(self) -> np.ndarray:
        """For each class, whether it is toxic."""
        return np.arange(len(self.classes)) >= len(self.benign)

    def codes(self, names: pd.Series) -> np.ndarray:
        """Each name's position in `classes`."""
        codes = positions(names, self.classes)
        if (codes < 0).any():
            raise HatelibError(
                f"The label {names.iloc[int(codes.argmin())]!r} is not one of {self.classes}."
            )
        return codes

    def names(self, codes: np.ndarray) -> np.ndarray:
        """Each position's class name."""
        return np.array(self.classes, dtype=object)[codes]

    def toxic_score(self, scores: np.ndarray) -> np.ndarray:
        """From each row's class probabilities, that of any toxic class."""
        return np.asarray(scores[:, self.is_toxic].sum(axis=1))

    def lower_toxic_odds(self, scores: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Class probabilities with each row's log-odds of a toxic class lowered by its amount."""
        if not amounts.any():
            return scores
        lowered = np.where(self.is_toxic, scores * np.exp(-amounts)[:, None], scores)
        return np.asarray(lowered / lowered.sum(axis=1, keepdims=True))

    def classify(
        self, scores: np.ndarray, threshold: float | np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's likeliest class: among the toxic ones if it reaches `threshold`, if given."""
        if threshold is not None:
            flagged = self.toxic_score(scores) >= threshold
            scores = np.where(flagged[:, None] == self.is_toxic, scores, -1)
        return np.asarray(scores.argmax(axis=1))

    def to_binary(self, names: pd.Series) -> pd.Series:
        """The names reduced to those of `BINARY`."""
        return names.isin(self.toxic).map({False: "benign", True: "toxic"})


BINARY = Scheme(benign=("benign",), toxic=("toxic",))
