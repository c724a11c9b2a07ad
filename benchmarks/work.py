"""The work that both sides do. It is read from the folder that `ours.py prepare` fills."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

ENCODED, TUNED, BATCH = 2000, 320, 32
ACCURACY, RESAMPLES = 0.9, 1000
STRIDE = 50 * BATCH  # New training tweets between two checks of the accuracy.


def inputs() -> dict:
    """Davidson in a shuffled order, with the first fold's rows and the model's folder."""
    return json.loads(Path("inputs.json").read_text(encoding="utf-8"))


def noisy_predictions(labels: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each tweet is toxic, and a guess that is wrong a tenth of the time."""
    toxic = np.array(labels) > 0
    return toxic, toxic ^ (np.random.default_rng(0).random(len(toxic)) < 0.1)


def timed(work: Callable[[], object]) -> float:
    """The seconds that `work` takes."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
