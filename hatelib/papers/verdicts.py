"""Verdicts on a paper's claims, each from an effect and its interval."""

import pandas as pd
from scipy.special import ndtri

from hatelib.workspace import Workspace

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot be told from this data"
UNTESTED, DEMO = "not tested", "no verdict from the demo"


def above_zero(effect: pd.Series, *, sign: int = 1, negligible: float = 0.01) -> str:
    """Judge the claim that an effect, with `low` and `high`, is positive (or, `sign=-1`, negative).

    It holds if the whole interval is on the claimed side of zero, and fails if the interval rules
    out an effect as large as `negligible` on that side.
    """
    low, high = sorted((sign * effect["low"], sign * effect["high"]))
    return HOLDS if low > 0 else FAILS if high < negligible else UNCLEAR


def corrected(effect: pd.Series, claims: int) -> pd.Series:
    """A 95% interval widened so that all of this many hold together 95% of the time.

    It is Bonferroni's correction, taking the estimate to be about normal.
    """
    return effect["value"] + (effect - effect["value"]) * ndtri(0.025 / claims) / ndtri(0.025)


def near_zero(effect: pd.Series, *, margin: float = 0.03) -> str:
    """Judge the claim that an effect is within `margin` of zero."""
    if -margin <= effect["low"] and effect["high"] <= margin:
        return HOLDS
    return FAILS if effect["low"] > margin or effect["high"] < -margin else UNCLEAR


def report(workspace: Workspace, name: str, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Publish some verdicts, and return them in two columns. The demo's toy model gets none."""
    if workspace.profile.name == "demo":
        verdicts = verdicts.assign(verdict=DEMO)
    workspace.write_result(name, verdicts)
    grounds = verdicts["measure"] + ": " + verdicts["result"]
    said = verdicts["verdict"].str.upper() + ". " + grounds.str[0].str.upper() + grounds.str[1:]
    return pd.DataFrame({"claim": verdicts["claim"], "verdict": said + "."})


def tally(verdicts: pd.DataFrame) -> str:
    """How many claims have each verdict, in a sentence."""
    counts = verdicts["verdict"].str.partition(".")[0].str.lower().value_counts()
    listed = "; ".join(f"**{name}**, {n}" for name, n in counts.items())
    return f"Of {len(verdicts)} claims: {listed}."
