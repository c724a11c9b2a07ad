"""The work that every side does. It is read from the folder that `ours.py prepare` fills."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

SCORED, BATCH = 1000, 32
STEPS = {"finetune": 10, "finetune_cold": 100}
SCORER = "unitary/toxic-bert"
RESAMPLES = 100
LEAST_ACCURACY = 0.89  # A whole run that scores less has not done the same work.
Timed = Callable[[], float]


def inputs() -> dict:
    """Davidson with its first fold's rows, a shuffled sample of it, and the models' folders."""
    return json.loads(Path("inputs.json").read_text(encoding="utf-8"))


def sample(count: int) -> tuple[list[str], list[int]]:
    """The first texts of the sample, and their labels."""
    given = inputs()
    rows = given["sample"][:count]
    return [given["text"][at] for at in rows], [given["label"][at] for at in rows]


def largest_change(scorer: Callable[[str], Callable[[], np.ndarray]]) -> float:
    """How far bfloat16 moves any score, given a function that sets scoring up at a precision."""
    return float(np.abs(scorer("bfloat16")() - scorer("float32")()).max())


def noisy_predictions(labels: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each tweet is toxic, and a guess that is wrong a tenth of the time."""
    toxic = np.array(labels) > 0
    return toxic, toxic ^ (np.random.default_rng(0).random(len(toxic)) < 0.1)


def timed(work: Callable[[], object]) -> float:
    """The seconds that `work` takes."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def check_accuracy(scores: np.ndarray, labels: np.ndarray) -> None:
    """Stop unless a run has learned."""
    if (accuracy := np.mean(scores.argmax(axis=1) == labels)) < LEAST_ACCURACY:
        sys.exit(f"The run's accuracy is only {accuracy:.1%}.")


def serve(tasks: Mapping[str, Callable[..., Timed]]) -> None:
    """Set up the task named on the command line, and then time it once for each line of input."""
    answers, sys.stdout = sys.stdout, sys.stderr
    run = tasks[sys.argv[1]](*sys.argv[2:])
    print("ready", file=answers, flush=True)
    for _ in sys.stdin:
        print(run(), file=answers, flush=True)
