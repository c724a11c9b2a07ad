"""The culture study once more, with the detector as one of the models that read a post."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hatelib.culture.experiment import CultureExperiment
from hatelib.culture.task import Task
from hatelib.data.annotations import Annotations
from hatelib.detector.experiment import DetectorExperiment
from hatelib.detector.recipes import DETECTOR
from hatelib.papers import contest


class WithDetector(CultureExperiment):
    """Every culture model gets the detector's features of a post, beside the other embeddings.

    The detector has to be trained first, so these are long runs, and they go in its store.
    """

    def __init__(self, data: Annotations, detector: DetectorExperiment) -> None:
        super().__init__(data, detector.profile, detector.store)
        self.detector = detector

    def _embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [*super()._embed(texts), self.detector.features(texts)]

    def _make_task(self, protocol: str, seed: int) -> Task:
        # No weights are published, so the detector is known by the name of the run that trains it.
        task, run = super()._make_task(protocol, seed), self.detector.work(DETECTOR).name
        encoders = [*task.origin.encoders, run]
        return replace(task, origin=task.origin._replace(encoders=encoders))


def on_new_posts(
    usual: CultureExperiment, detector: DetectorExperiment
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predictions of each model that reads words, without the detector and with it."""
    paper_model = contest.best_reading(usual, dimensions=128, penalty=0.01, largest=0)
    readers = ("text_only", "culture_mf", "mixed_effects")
    models = [each for each in contest.contestants(paper_model) if each.name in readers]
    with_detector = WithDetector(usual.data, detector)
    return usual.predictions(models, ["post"]), with_detector.predictions(models, ["post"])
