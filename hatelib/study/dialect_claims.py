"""The dialect paper's claims, each as a measurement and a rule for judging it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from hatelib.debias.results import Results
from hatelib.metrics.tidy import pick, points
from hatelib.study.verdicts import HOLDS, UNCLEAR, an_effect, corrected, near_zero

# The smallest effects that count. The paper's methods close its gap on benign texts by 4.9 and
# 6.4 points, and raise its accuracy by 0.7 and 1.3.
MARGIN, ACCURACY_MARGIN = 0.02, 0.005
Measure = Callable[[Results], pd.Series]


@dataclass(frozen=True)
class Claim:
    """`sign` is the claimed direction of the effect, or 0 for a claim that there is none."""

    words: str
    measured: str
    measure: Measure
    sign: int
    margin: float = MARGIN


def _model(sampling: str, method: str = "baseline", classes: str = "all") -> dict[str, str]:
    return {"classes": classes, "sampling": sampling, "method": method}


def _one(table: pd.DataFrame, metric: str) -> pd.Series:
    group = "gap" if metric.startswith("toxic") else "all"
    return pick(table, group=group, metric=metric)[["value", "low", "high"]].iloc[0]


def _level(metric: str, model: dict[str, str], chance: float = 0) -> Measure:
    return lambda results: _one(results.scores(**model), metric) - chance


def _change(metric: str, model: dict[str, str], base: dict[str, str] | None = None) -> Measure:
    base = base or {**model, "method": "baseline"}
    return lambda results: _one(results.contrast((1, model), (-1, base)), metric)


def _claims(first: str, second: str) -> Iterator[Claim]:
    case_1, case_2 = _model("biased"), _model("matched")
    between = partial(_change, model=case_2, base=case_1)
    yield Claim(
        f"The baseline flags benign {first} more often than benign {second}",
        "FPR gap, case 1",
        _level("toxic_fpr", case_1),
        1,
    )
    yield Claim(
        f"The baseline misses toxic {second} more often than toxic {first}",
        "recall gap, case 1",
        _level("toxic_recall", case_1),
        1,
    )
    yield Claim(
        "The baseline's encoder carries the dialect",
        "adversary's AUC minus 50%, case 1",
        _level("adversary_auc", case_1, 0.5),
        1,
    )
    yield Claim(
        "Case 2 costs the baseline accuracy",
        "accuracy, case 2 minus case 1",
        between("accuracy"),
        -1,
        ACCURACY_MARGIN,
    )
    yield Claim(
        "Case 2 alone leaves the disparity about the same",
        "FPR gap, case 2 minus case 1",
        between("toxic_fpr"),
        0,
    )
    for method in ("xia", "beutel"):
        yield from _claims_of(method)


def _claims_of(method: str) -> Iterator[Claim]:
    name, case_1, case_2 = method.title(), _model("biased", method), _model("matched", method)
    yield Claim(
        f"{name} drives its adversary below chance",
        "adversary's AUC minus 50%, case 1",
        _level("adversary_auc", case_1, 0.5),
        -1,
    )
    yield Claim(
        f"On case 1, {name} improves accuracy slightly",
        "change in accuracy",
        _change("accuracy", case_1),
        1,
        ACCURACY_MARGIN,
    )
    for words, model, sign in (
        ("On case 1, {} has little or no effect on the disparity", case_1, 0),
        ("On case 2, {} reduces the disparity", case_2, -1),
        ("With two classes, {} has no effect on case 1", {**case_1, "classes": "binary"}, 0),
        ("With two classes, {} has no effect on case 2", {**case_2, "classes": "binary"}, 0),
    ):
        yield Claim(words.format(name), "change in FPR gap", _change("toxic_fpr", model), sign)
    yield Claim(
        f"(Implied) On case 2, {name} reduces it more than a threshold would",
        "change in FPR gap, at equal recall",
        lambda results: _one(results.against_threshold(**case_2), "toxic_fpr"),
        -1,
    )


def _verdict(claim: Claim, effect: pd.Series, results: Results) -> str:
    if not claim.sign:
        return near_zero(effect, margin=claim.margin)
    verdict = an_effect(effect, sign=claim.sign, margin=claim.margin)
    # Each fold trains its own models, so an effect that is only the luck of training may flip.
    folds = (replace(results, predictions=rows) for _, rows in results.predictions.groupby("fold"))
    if verdict == HOLDS and not all(claim.sign * claim.measure(f)["value"] > 0 for f in folds):
        return UNCLEAR
    return verdict


def judge_claims(results: Results) -> pd.DataFrame:
    """A row a claim: what was measured, the result with its corrected interval, and the verdict."""
    claims, rows = list(_claims(*results.corpus.groups)), []
    for claim in claims:
        effect = corrected(claim.measure(results), len(claims))
        rows.append((claim.words, claim.measured, points(effect), _verdict(claim, effect, results)))
    return pd.DataFrame(rows, columns=["claim", "measure", "result", "verdict"])
