"""The culture paper's claims, each as a measurement and a rule for judging it."""

import pandas as pd

from hatelib.culture.results import accuracies
from hatelib.metrics.tidy import percent, pick, points
from hatelib.study.verdicts import UNCLEAR, UNTESTED, above_zero, near_zero

# The paper's own margins are between half a point and a point.
NEGLIGIBLE = 0.005
_ABLATIONS = {
    "sum": "Learned weights beat sum pooling",
    "mean": "Learned weights beat mean pooling",
    "annotator": "Combinations beat plain annotator vectors",
    "no_perception": "Hate perception helps",
    "no_q": "The post's factors help",
    "no_text": "The text embedding helps",
}
_COLUMNS = ["claim", "measure", "result", "verdict"]
Row = tuple[str, str, str, str]


def _lead(predictions: pd.DataFrame, claim: str, other: str) -> Row:
    both = pick(predictions, protocol="annotation", model=["culture_mf", other])
    if other not in set(both["model"]):
        return claim, f"accuracy minus {other}'s", "not run", UNTESTED
    lead = accuracies(both, versus=other).iloc[0]
    return claim, f"accuracy minus {other}'s", points(lead), above_zero(lead, negligible=NEGLIGIBLE)


def judge_claims(
    predictions: pd.DataFrame, encoders: list[str], zero_shot: list[str], claimed: float
) -> pd.DataFrame:
    """A row for each claim about the whole model. `claimed` is the headline accuracy.

    List only rivals of the paper's size: a claim with none is not tested.
    """
    own = accuracies(pick(predictions, model="culture_mf")).set_index("protocol")[
        ["value", "low", "high"]
    ]
    rows: list[Row] = [
        (
            f"The model reaches {claimed:.1%} on {words}",
            f"accuracy by {protocol}",
            percent(own.loc[protocol]),
            near_zero(own.loc[protocol] - claimed, margin=0.015),
        )
        for protocol, words in (
            ("post", "unseen posts, the stated split"),
            ("annotation", "the split that Table 3 implies"),
        )
    ]
    rows += [
        _lead(predictions, "It beats a fine-tuned encoder with background tokens", name)
        for name in encoders or ["a full-size encoder"]
    ]
    rows += [
        _lead(predictions, "It beats zero-shot prompting", name)
        for name in zero_shot or ["a 7B model"]
    ]
    rows.append(
        _lead(predictions, "(Implied) Culture and text add to knowing the two ids", "id_logistic")
    )
    return pd.DataFrame(rows, columns=_COLUMNS)


def judge_design(predictions: pd.DataFrame, subsets: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim about the model's parts. `subsets` is as notebook 07 predicts it."""
    rows = [_lead(predictions, claim, f"culture_mf_{name}") for name, claim in _ABLATIONS.items()]
    tenth, ranked = (
        pick(accuracies(subsets, versus=other), model="leverage 0.1").iloc[0]
        for other in ("all", "random 0.1")
    )
    rows += [
        (
            "A tenth of the combinations is enough",
            "accuracy minus that with all",
            points(tenth),
            above_zero(tenth[["low", "high"]] + NEGLIGIBLE, negligible=0),
        ),
        (
            "(Implied) Leverage finds the right tenth",
            "accuracy minus a random tenth's",
            points(ranked),
            above_zero(ranked, negligible=NEGLIGIBLE),
        ),
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def where_both_agree(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Two fits' verdicts on the same claims as one table, undecided wherever they differ."""
    return first.assign(
        result=first["result"] + "; " + second["result"],
        verdict=first["verdict"].where(first["verdict"] == second["verdict"], UNCLEAR),
    )
