"""The interface that every method shares."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from hatelib.data.labels import Scheme

if TYPE_CHECKING:
    from hatelib.debias.trainer import Trainer


class Evidence(NamedTuple):
    """What a decision rule may be fitted on: the validation rows, each with its `toxic_score`."""

    scheme: Scheme
    rows: pd.DataFrame


@dataclass(frozen=True)
class Method:
    """A way to train a classifier. Subclass it as a frozen dataclass whose fields are settings."""

    name: ClassVar[str] = "method"
    needs_dialect: ClassVar[bool] = False

    def start(self) -> Method | None:
        """The method whose trained network this one starts from, if any."""
        return None

    def train(self, trainer: Trainer) -> None:
        """Train `trainer.network`, leaving in it the weights to be tested."""

    def trained_by(self) -> Method:
        """The method whose network this one uses as it is. By default, itself."""
        return self

    def snapshot(self) -> str:
        """The `Trainer.snapshot` of that method that this one uses, or "" for its final network."""
        return ""

    def leniency(self) -> float:
        """How far a text's toxic log-odds fall if the adversary is sure that it is AAE."""
        return 0.0

    def threshold(self, evidence: Evidence) -> float | None:
        """The toxic score from which a text is flagged, or None for its likeliest class."""
        return None

    def decide(self, evidence: Evidence, scores: np.ndarray, dialect: pd.Series) -> np.ndarray:
        """Turn class scores into classes. `dialect` is all missing unless `needs_dialect`."""
        return evidence.scheme.classify(scores, self.threshold(evidence))
