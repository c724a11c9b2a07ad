"""The dialect paper's claims, each as a measurement and a rule for judging it."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from hatelib.debias.results import Results
from hatelib.metrics.tidy import pick, points
from hatelib.study.verdicts import above_zero, near_zero

Claim = tuple[str, str, pd.DataFrame, Callable[[pd.Series], str]]
below_zero = partial(above_zero, sign=-1)


def _model(sampling: str, method: str = "baseline", classes: str = "all") -> dict[str, str]:
    return {"classes": classes, "sampling": sampling, "method": method}


def _shifted(rows: pd.DataFrame, by: float) -> pd.DataFrame:
    return rows.assign(**{column: rows[column] - by for column in ("value", "low", "high")})


def _claims(results: Results, scores: pd.DataFrame) -> Iterator[Claim]:
    first, second = results.corpus.groups
    case_1 = pick(scores, **_model("biased"))
    yield (
        f"The baseline flags benign {first} more often than benign {second}",
        "FPR gap, case 1",
        pick(case_1, group="gap", metric="toxic_fpr"),
        above_zero,
    )
    yield (
        f"The baseline misses toxic {second} more often than toxic {first}",
        "recall gap, case 1",
        pick(case_1, group="gap", metric="toxic_recall"),
        above_zero,
    )
    yield (
        "The baseline's encoder carries the dialect",
        "adversary's AUC minus 50%, case 1",
        _shifted(pick(case_1, metric="adversary_auc"), 0.5),
        above_zero,
    )
    between = results.contrast((1, _model("matched")), (-1, _model("biased")))
    yield (
        "Case 2 costs the baseline accuracy",
        "accuracy, case 2 minus case 1",
        pick(between, group="all", metric="accuracy"),
        below_zero,
    )
    yield (
        "Case 2 alone leaves the disparity about the same",
        "FPR gap, case 2 minus case 1",
        pick(between, group="gap", metric="toxic_fpr"),
        near_zero,
    )
    for method in ("xia", "beutel"):
        yield from _claims_of(method, results, scores)


def _claims_of(method: str, results: Results, scores: pd.DataFrame) -> Iterator[Claim]:
    name, second = method.title(), results.corpus.groups[1]

    def change(
        sampling: str, classes: str = "all", sign: int = 1
    ) -> list[tuple[float, dict[str, str]]]:
        return [
            (sign, _model(sampling, method, classes)),
            (-sign, _model(sampling, classes=classes)),
        ]

    case_1, case_2 = (results.contrast(*change(sampling)) for sampling in ("biased", "matched"))
    yield (
        f"{name} drives the adversary's accuracy under 35%",
        "adversary's accuracy minus 35%, case 1",
        _shifted(pick(scores, **_model("biased", method), metric="adversary_accuracy"), 0.35),
        below_zero,
    )
    yield (
        f"On case 1, {name} improves accuracy slightly",
        "change in accuracy",
        pick(case_1, group="all", metric="accuracy"),
        partial(above_zero, negligible=0.005),
    )
    yield (
        f"On case 1, {name} has little or no effect on the disparity",
        "change in FPR gap",
        pick(case_1, group="gap", metric="toxic_fpr"),
        near_zero,
    )
    yield (
        f"On case 2, {name} reduces the disparity",
        "change in the sum of gaps",
        pick(case_2, group="gap", metric="gap_sum"),
        below_zero,
    )
    yield (
        f"On case 2, {name} raises false positives for {second}",
        f"change in {second} FPR",
        pick(case_2, group=second, metric="toxic_fpr"),
        above_zero,
    )
    yield (
        f"{name} does more on case 2 than on case 1",
        "change in the sum of gaps, case 2 minus case 1",
        pick(
            results.contrast(*change("matched"), *change("biased", sign=-1)),
            group="gap",
            metric="gap_sum",
        ),
        below_zero,
    )
    yield (
        f"With two classes, {name} brings no such gain",
        "change in the sum of gaps, case 2",
        pick(results.contrast(*change("matched", "binary")), group="gap", metric="gap_sum"),
        near_zero,
    )


def judge_claims(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """A row a claim: what was measured, the result, and the verdict. `scores` are pooled."""
    rows = [
        (claim, measure, points(effect), rule(effect.iloc[0]))
        for claim, measure, effect, rule in _claims(results, scores)
    ]
    return pd.DataFrame(rows, columns=["claim", "measure", "result", "verdict"])
