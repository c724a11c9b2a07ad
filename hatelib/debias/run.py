"""From a run's stored scores to its decisions, and from a run a fold to one table."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hatelib.debias.learning import failure_to_learn, summarise
from hatelib.debias.method import Evidence, Method
from hatelib.debias.split import Split
from hatelib.errors import HatelibError
from hatelib.runs.array_files import Arrays


@dataclass(frozen=True)
class Run:
    """One method trained on one fold.

    `test` and `validation` have a row a tweet, with its `label`, `dialect`, `prediction` and
    `toxic_score`. `test` adds the `adversary`'s and a fresh `probe`'s P(AAE). If the model has
    learnt nothing, `failure` says how that shows.
    """

    method: Method
    fold: int
    test: pd.DataFrame
    validation: pd.DataFrame
    validation_scores: dict[str, float]
    history: pd.DataFrame
    failure: str = ""


def decided(method: Method, split: Split, stored: Arrays) -> Run:
    """A run, from its rows and its `stored` outputs."""
    scheme, parts = split.scheme, {"test": split.test, "validation": split.validation}
    history, stored = pd.DataFrame(json.loads(str(stored["history"]))), _of_snapshot(method, stored)
    scores = {
        part: scheme.lower_toxic_odds(
            stored[f"{part}_scores"], method.leniency() * stored[f"{part}_adversary"]
        )
        for part in ("test", "validation")
    }
    test, validation = (
        parts[part].assign(toxic_score=scheme.toxic_score(each)) for part, each in scores.items()
    )
    evidence = Evidence(scheme, validation.copy())
    for part, rows in (("test", test), ("validation", validation)):
        dialect = rows["dialect"] if method.needs_dialect else pd.Series(None, rows.index, "str")
        rows["prediction"] = scheme.names(method.decide(evidence, scores[part], dialect))
    test = test.assign(adversary=stored["test_adversary"], probe=stored["test_probe"])
    summary = summarise(validation, scheme, split.groups)
    failure = failure_to_learn(validation, scheme)
    return Run(method, split.fold, test, validation, summary, history, failure)


def _of_snapshot(method: Method, stored: Arrays) -> Arrays:
    """A run's outputs, under their plain names, for the snapshot that a method uses."""
    prefix = f"{method.snapshot()}_" if method.snapshot() else ""
    if f"{prefix}test_scores" not in stored:
        raise HatelibError(
            f"{method} needs the snapshot {method.snapshot()!r}. Call "
            f"trainer.snapshot({method.snapshot()!r}) in the `train` of the method that trains it."
        )
    return {name.removeprefix(prefix): stored[name] for name in stored if name.startswith(prefix)}


def pool(
    folds: Sequence[pd.DataFrame], method: str, classes: str = "all", sampling: str = "natural"
) -> pd.DataFrame:
    """Each fold's test rows as one table, in the corpus's order, marked with what made them."""
    table = pd.concat(rows.assign(fold=fold) for fold, rows in enumerate(folds)).sort_index()
    return table.assign(classes=classes, sampling=sampling, method=method).reset_index(names="row")


def pooled(runs: Sequence[Run], name: str, seed: int, **cell: str) -> pd.DataFrame:
    """One run a fold as pooled test predictions, with its `seed` and whether it has `learnt`."""
    learnt = not any(run.failure for run in runs)
    return pool([run.test for run in runs], name, **cell).assign(seed=seed, learnt=learnt)
