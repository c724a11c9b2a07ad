"""The dialect paper's claims, each as a measurement and a rule for judging it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from hatelib.debias.results import Results
from hatelib.metrics.tidy import pick, points
from hatelib.study.robustness import Trial
from hatelib.study.verdicts import HOLDS, UNCLEAR, UNTESTED, an_effect, corrected, near_zero

# The smallest effects that count. The paper's methods close its gap on benign texts by 4.9 and
# 6.4 points, and raise its accuracy by 0.7 and 1.3.
MARGIN, ACCURACY_MARGIN = 0.02, 0.005
# The paper tests Xia's last round.
_METHODS = {"Xia": "xia_last", "Beutel": "beutel"}
Measure = Callable[[Results], pd.Series]


@dataclass(frozen=True)
class Claim:
    """`sign` is the claimed direction of the effect, or 0 for a claim that there is none."""

    words: str
    measured: str
    measure: Measure
    sign: int
    margin: float = MARGIN
    method: str = "baseline"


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
        f"The baseline flags harmless {first} more often than harmless {second}",
        "gap in harmless texts flagged, case 1",
        _level("toxic_fpr", case_1),
        1,
    )
    yield Claim(
        f"The baseline misses toxic {second} more often than toxic {first}",
        "gap in toxic texts caught, case 1",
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
        "gap in harmless texts flagged, case 2 minus case 1",
        between("toxic_fpr"),
        0,
    )
    for name, method in _METHODS.items():
        yield from (replace(each, method=method) for each in _claims_of(name, method))


def _claims_of(name: str, method: str) -> Iterator[Claim]:
    case_1, case_2 = _model("biased", method), _model("matched", method)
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
        yield Claim(words.format(name), "change in the gap", _change("toxic_fpr", model), sign)
    yield Claim(
        f"(Implied) On case 2, {name} reduces it more than a threshold would",
        "change in the gap, at equal recall",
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


def _judged(claim: Claim, trials: Sequence[Trial], claims: int) -> pd.DataFrame:
    """A claim's corrected effect and verdict in each trial that has the runs for it."""
    rows = []
    for trial in trials:
        results = trial.results(claim.method)
        try:
            effect = corrected(claim.measure(results), claims)
        except LookupError:
            continue
        folds = results.predictions["fold"].nunique()
        rows.append({**effect, "verdict": _verdict(claim, effect, results), "folds": folds})
    return pd.DataFrame(rows)


def _across_seeds(claim: Claim, seeds: pd.DataFrame) -> str:
    """The seeds must agree, and an effect must be larger than the spread between them."""
    spread, verdict = seeds["value"].max() - seeds["value"].min(), seeds["verdict"].iloc[0]
    lost = claim.sign and verdict == HOLDS and abs(seeds["value"].mean()) <= spread
    return UNCLEAR if lost or seeds["verdict"].nunique() > 1 else str(verdict)


def judge_trials(trials: Sequence[Trial]) -> pd.DataFrame:
    """Each claim that some trials test, by the best evidence on the first one's corpus.

    That is the full-size encoder's where there is any, and otherwise all the seeds'. `elsewhere`
    is the verdict on another corpus.
    """
    first, rows = trials[0].experiment, []
    claims = list(_claims(*first.corpus.groups))
    home = [each for each in trials if each.experiment.corpus.name == first.corpus.name]
    kinds = (
        [each for each in home if each.encoder == "full"],
        [each for each in home if each.encoder != "full"],
        [each for each in trials if all(each is not other for other in home)],
    )
    for claim in claims:
        full, seeds, other = (_judged(claim, each, len(claims)) for each in kinds)
        if len(full):
            verdict, result = full["verdict"].item(), points(full)
            evidence = f"full size, {full['folds'].item()} of {len(first.folds)} folds"
        elif len(seeds):
            verdict, evidence = (
                _across_seeds(claim, seeds),
                f"{first.profile.name} encoder, {len(seeds)} seed(s)",
            )
            result = ", ".join(points(each[["value"]]) for _, each in seeds.iterrows())
        else:
            continue
        elsewhere = other["verdict"].item() if len(other) else UNTESTED
        rows.append((claim.words, claim.measured, result, verdict, evidence, elsewhere))
    columns = ["claim", "measure", "result", "verdict", "evidence", "elsewhere"]
    return pd.DataFrame(rows, columns=columns)
