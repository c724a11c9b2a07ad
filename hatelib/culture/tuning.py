"""Tuning a culture model on each split's own validation rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import logit

from hatelib.culture.task import CultureModel, Task, log_loss
from hatelib.profiles import require


@dataclass(frozen=True)
class Tuned:
    """Fits every one of `candidates`, and answers as the one with the lowest validation loss."""

    name: str
    candidates: tuple[CultureModel, ...] = field(repr=False)

    def __post_init__(self) -> None:
        require(len(self.candidates) > 0, "candidates", self.candidates, "one or more models")

    @classmethod
    def over(cls, model: Any, *changes: dict[str, Any]) -> "Tuned":
        """A model with each of some changes to its settings."""
        return cls(model.name, tuple(replace(model, name="", **each) for each in changes))

    def map(self, name: str, change: Callable[[Any], CultureModel]) -> "Tuned":
        """The same search, with every candidate changed."""
        return Tuned(name, tuple(map(change, self.candidates)))

    def trials(self, task: Task) -> tuple[np.ndarray, list[float]]:
        """The best candidate's answers, and every candidate's validation loss."""
        answers, labels = [each.predict(task) for each in self.candidates], task.validation["label"]
        odds = [logit(each[task.parts[1]].astype(float).clip(1e-6, 1 - 1e-6)) for each in answers]
        losses = [log_loss(each, labels.to_numpy()) for each in odds]
        return answers[int(np.argmin(losses))], losses

    def predict(self, task: Task) -> np.ndarray:
        """P(hate) for each of `task.rows`."""
        return self.trials(task)[0]
