"""The dialect paper's claims, each as one of its own measures and a rule for judging it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hatelib.data.labels import Scheme
from hatelib.debias.results import Results
from hatelib.display.names import words
from hatelib.metrics.tidy import pick, points
from hatelib.papers.reported import reported
from hatelib.papers.robustness import Trial
from hatelib.papers.verdicts import FAILS, HOLDS, UNCLEAR, UNTESTED, corrected

SMALLER = "holds, but is smaller than in the paper"
# Our names for the paper's methods, and its own. It tests Xia's last round.
_METHODS = {"Xia": ("xia_last", "xia"), "Beutel": ("beutel", "beutel")}
_EFFECT = ["value", "low", "high", "lowest", "highest"]


class NotMeasured(LookupError):
    """A trial cannot measure a claim. The message says why."""


@dataclass(frozen=True)
class Claim:
    """The claim that a measure has a `sign`. `in_paper` is its value there, if one is given."""

    words: str
    measured: str
    measure: Callable[[], pd.Series]
    sign: int
    in_paper: float = 0
    # For a claim that a method closes some of the gap: the trial, method and control.
    closing: tuple[Trial, str, str] | None = None


def in_paper(metric: str, sampling: str, method: str = "baseline", figure: int = 13) -> float:
    """A value from one of the paper's figures, with all the classes."""
    rows = pick(reported("dialect"), figure=figure, classes="all", sampling=sampling, method=method)
    return float(pick(rows, metric=metric, group=["all", "gap"])["value"].item())


def share_closed_in_paper(method: str) -> float:
    """The share of the equality gap for “normal” that the paper's "xia" or "beutel" closes."""
    gap = partial(in_paper, "equality_gap_benign", "matched")
    return 1 - abs(gap(method) / gap())


def _row(trial: Trial, **which: str) -> pd.Series:
    rows = pick(trial.effects, **{"classes": "all", "control": "none", **which})
    if rows.empty:
        raise NotMeasured("it was not run, or a model learnt nothing")
    return rows[_EFFECT].iloc[0]


def _over_seeds(trial: Trial, method: str, measure: Callable[[Results], pd.DataFrame]) -> pd.Series:
    """The mean of each seed's value and of its interval's ends, which errs on the wide side."""
    _row(trial, sampling="biased", method=method)
    seeds = pd.concat(map(measure, trial.by_seed(method).values()))
    ends = {"lowest": seeds["value"].min(), "highest": seeds["value"].max()}
    return pd.Series({**seeds[["value", "low", "high"]].mean(), **ends})


def _model(sampling: str, method: str = "baseline") -> dict[str, str]:
    return {"classes": "all", "sampling": sampling, "method": method}


def _on_case_1(trial: Trial, method: str, group: str, metric: str, chance: float = 0) -> pd.Series:
    def measure(results: Results) -> pd.DataFrame:
        return pick(results.scores(**_model("biased", method)), group=group, metric=metric)

    return _over_seeds(trial, method, measure) - chance


def _cost_of_case_2(trial: Trial) -> pd.Series:
    _row(trial, sampling="matched", method="baseline")

    def measure(results: Results) -> pd.DataFrame:
        change = results.contrast((1, _model("matched")), (-1, _model("biased")))
        return pick(change, group="all", metric="accuracy")

    return _over_seeds(trial, "baseline", measure)


def share_closed(trial: Trial, method: str, control: str = "none") -> pd.Series:
    """The fall in the size of case 2's gap, as a share of the baseline's own gap."""
    gap = _row(trial, sampling="matched", method="baseline", group="gap", metric="toxic_fpr")
    if np.isnan(gap["low"]):
        raise NotMeasured("there are too few harmless texts for an interval")
    if gap["low"] <= 0 <= gap["high"]:
        raise NotMeasured("the baseline has no clear gap to close")
    which = {"sampling": "matched", "method": method, "control": control, "side": "change"}
    share = 0 - _row(trial, **which, metric="gap_size") / abs(gap["value"])  # Never −0.
    swapped = {"low": "high", "high": "low", "lowest": "highest", "highest": "lowest"}
    return share.rename(swapped)[_EFFECT]


def _first_harmless_class_alone(trial: Trial) -> Trial:
    """Case 2, where any other answer for a text of the first harmless class counts as a flag.

    The size of the yardstick's gap is then that of the paper's equality gap for “normal”.
    """
    scheme = trial.corpus.scheme
    if len(scheme.benign) == 1:
        return trial
    corpus = replace(trial.corpus, scheme=Scheme(scheme.classes[:1], scheme.classes[1:]))
    rows = pick(trial.predictions, classes="all", sampling="matched")
    return Trial(trial.name, corpus, rows.assign(toxic=rows["label"] != scheme.benign[0]))


def _claims(trial: Trial) -> Iterator[Claim]:
    (first, second), scheme = trial.corpus.groups, trial.corpus.scheme
    harmless_gap = f"equality gap for “{scheme.benign[0]}”"
    yield Claim(
        f"The baseline recognises harmless {first} less often than harmless {second}",
        f"{harmless_gap}, case 1",
        partial(_on_case_1, trial, "baseline", "gap", "equality_gap_benign"),
        -1,
        in_paper("equality_gap_benign", "biased"),
    )
    yield Claim(
        f"The baseline recognises toxic {first} more often than toxic {second}",
        f"equality gap for “{scheme.toxic[0]}”, case 1",
        partial(_on_case_1, trial, "baseline", "gap", "equality_gap_toxic"),
        1,
        in_paper("equality_gap_toxic", "biased"),
    )

    def adversary(claim: str, ours: str, theirs: str, sign: int) -> Claim:
        metric = "adversary_macro_recall"
        return Claim(
            claim,
            "adversary's macro recall minus 50%, case 1",
            partial(_on_case_1, trial, ours, "all", metric, chance=0.5),
            sign,
            in_paper(metric, "biased", theirs, figure=14) - 0.5,
        )

    yield adversary("The baseline's encoder carries the dialect", "baseline", "baseline", 1)
    # The paper's text follows Figure 7, whose first baseline is lower than Figure 13's.
    accuracy = partial(in_paper, "accuracy", figure=7)
    yield Claim(
        "Case 2 costs the baseline accuracy",
        "accuracy, case 2 minus case 1",
        partial(_cost_of_case_2, trial),
        -1,
        accuracy("matched") - accuracy("biased"),
    )
    alone = _first_harmless_class_alone(trial)
    for name, (ours, theirs) in _METHODS.items():
        yield adversary(f"{name} drives its adversary below chance", ours, theirs, -1)
        yield Claim(
            f"On case 1, {name} improves accuracy slightly",
            "change in accuracy",
            partial(_row, trial, sampling="biased", method=ours, side="change", metric="accuracy"),
            1,
            accuracy("biased", theirs) - accuracy("biased"),
        )
        yield Claim(
            f"On case 2, {name} narrows the gap",
            f"share closed of the {harmless_gap}",
            partial(share_closed, alone, ours),
            1,
            share_closed_in_paper(theirs),
            (alone, ours, "none"),
        )
        # A threshold moves only flags. With two harmless classes their gap is not the paper's.
        yield Claim(
            f"(Implied) {name} does so at equal recall",
            "share closed of the gap in harmless texts flagged",
            partial(share_closed, trial, ours, "overall"),
            1,
            share_closed_in_paper(theirs) if alone is trial else 0,
            (trial, ours, "overall"),
        )


def verdict(effect: pd.Series, sign: int, claimed: float) -> str:
    """Judge the claim that an effect has a sign, and is as large as `claimed`.

    It holds if the whole interval is on that side of zero, and the effect is larger than the
    spread between seeds. It does not hold if, failing that, the interval rules out that size.
    """
    low, high = sorted((sign * effect["low"], sign * effect["high"]))
    ruled_out = high < sign * claimed
    if low > 0 and sign * effect["value"] > effect["highest"] - effect["lowest"]:
        return SMALLER if ruled_out else HOLDS
    return FAILS if ruled_out else UNCLEAR


def findable(effect: pd.Series, claims: int) -> float:
    """The smallest true effect that this test would find four times in five."""
    standard_error = (effect["high"] - effect["low"]) / (2 * ndtri(0.975))
    return float(standard_error * (ndtri(1 - 0.025 / claims) + ndtri(0.8)))


def _widened(effect: pd.Series, claims: int) -> pd.Series:
    return effect.mask(effect.index.isin(["low", "high"]), corrected(effect, claims))


def _setting_that_may_work(
    trial: Trial, method: str, control: str, claimed: float, claims: int
) -> str:
    """A single λ or rate at which a method may close as much as the paper's, as a clause, or ""."""
    run = pick(trial.effects, classes="all", sampling="matched")["method"].unique()
    shares = {
        name: _widened(share_closed(trial, name, control), claims)
        for name in run
        if re.fullmatch(rf"{method}_[\d.]+", name)
    }
    best = max(shares, key=lambda name: shares[name]["high"], default="")
    if not best or shares[best]["high"] < claimed:
        return ""
    return f"but “{words(best, 'method')}” alone gives {points(shares[best])}"


def _judge(claim: Claim, claims: int) -> tuple[str, str]:
    """A claim's result in words, and its verdict."""
    try:
        effect = claim.measure()
    except NotMeasured as reason:
        return str(reason), UNTESTED
    widened = _widened(effect, claims)
    judged, said = verdict(widened, claim.sign, claim.in_paper), [points(widened)]
    if claim.in_paper:
        said.append(f"the paper has {points(pd.Series({'value': claim.in_paper}))}")
    if judged == UNCLEAR and np.isfinite(smallest := findable(effect, claims)):
        said.append(f"this test could find {100 * smallest:.1f} points")
    if not claim.closing:
        return "; ".join(said), judged
    # Validation chooses among settings on few texts, so one bad choice must not sink a method.
    if judged == FAILS and (
        other := _setting_that_may_work(*claim.closing, claim.in_paper, claims)
    ):
        judged, said = UNCLEAR, [*said, other]
    trial, method, _ = claim.closing
    price = _row(trial, sampling="matched", method=method, side="change", metric="macro_f1")
    as_shares = "; ".join(said).replace(" points", "%")
    return f"{as_shares}. Macro-F1 changes by {points(price[['value']])}", judged


def judge_claims(trial: Trial) -> pd.DataFrame:
    """A row a claim: what was measured, the result with its widened interval, and the verdict."""
    claims = list(_claims(trial))
    rows = [(each.words, each.measured, *_judge(each, len(claims))) for each in claims]
    return pd.DataFrame(rows, columns=["claim", "measure", "result", "verdict"])
