"""The dialect paper's methods and its grid of training sets, for any notebook to ask for."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline, Beutel, Xia, XiaLast
from hatelib.metrics.tidy import pick
from hatelib.profiles import Profile

# The paper trains each method on its two training sets, with all the classes and with two.
PAPER_GRID = tuple(
    {"classes": classes, "sampling": sampling}
    for classes in ("all", "binary")
    for sampling in ("biased", "matched")
)


def paper_methods(
    profile: Profile, strengths: Sequence[float], rates: Sequence[float], **xia: Any
) -> dict[str, Method | Sequence[Method]]:
    """The paper's methods, each as the candidates that a fold chooses among.

    `xia` has any other settings of `Xia`. Under the paper profile, a round takes every row.
    """
    if profile.name == "paper":
        xia["round_rows"] = 0
    xias = [Xia(rate=rate, **xia) for rate in rates]
    return {
        "baseline": Baseline(),
        "xia": xias,
        "xia_last": [XiaLast(each) for each in xias],
        "beutel": [Beutel(strength) for strength in strengths],
    }


def main_measures(table: pd.DataFrame, groups: tuple[str, str]) -> pd.DataFrame:
    """Each group's harmless texts flagged, and what must not be lost for that."""
    flagged = pick(table, metric="toxic_fpr", group=list(groups))
    return pd.concat([flagged, pick(table, metric=["toxic_recall", "macro_f1"], group="all")])
