"""Verdicts on a paper's claims, each from an effect and its interval."""

import pandas as pd
from scipy.special import ndtri

from hatelib.workspace import Workspace

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot be told from this data"
UNTESTED, DEMO = "not tested", "no verdict from the demo"


def corrected(effect: pd.Series, claims: int) -> pd.Series:
    """A 95% interval widened so that all of this many hold together 95% of the time.

    It is Bonferroni's correction, taking the estimate to be about normal.
    """
    return effect["value"] + (effect - effect["value"]) * ndtri(0.025 / claims) / ndtri(0.025)


def report(workspace: Workspace, name: str, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Publish some verdicts, and return them in two columns. The demo's toy model gets none."""
    if workspace.profile.name == "demo":
        verdicts = verdicts.assign(verdict=DEMO)
    workspace.write_result(name, verdicts)
    grounds = verdicts["measure"] + ": " + verdicts["result"]
    said = verdicts["verdict"].str.upper() + ". " + grounds.str[0].str.upper() + grounds.str[1:]
    return pd.DataFrame({"claim": verdicts["claim"], "verdict": said + "."})
