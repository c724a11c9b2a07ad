"""The culture paper's claims, each as a measurement and a rule for judging it."""

from collections.abc import Mapping

import pandas as pd

from hatelib.culture.results import accuracies
from hatelib.metrics.tidy import percent, pick, points
from hatelib.notebook.names import words
from hatelib.study.verdicts import HOLDS, UNCLEAR, UNTESTED, above_zero, corrected, near_zero

# The paper's own margins are between half a point and a point.
NEGLIGIBLE, ITS_LEAD = 0.005, 0.01
_CLAIMS = 14  # Intervals are corrected for the whole table.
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


def _paired(predictions: pd.DataFrame, model: str, other: str) -> pd.Series:
    both = pick(predictions, protocol="annotation", model=[model, other])
    return corrected(accuracies(both, versus=other)[["value", "low", "high"]].iloc[0], _CLAIMS)


def _most_critical(predictions: pd.DataFrame) -> Row:
    """Leaving perception out must cost more than leaving out either other input."""
    claim, without = "Hate perception is the most critical factor", "culture_mf_no_perception"
    others = {"culture_mf_no_q": "the post's factors", "culture_mf_no_text": "the text"}
    if not {without, *others} <= set(predictions["model"]):
        return claim, "accuracy without each input", "not run", UNTESTED
    leads = {name: _paired(predictions, other, without) for other, name in others.items()}
    name = min(leads, key=lambda each: leads[each]["value"])
    measure = f"accuracy without {name}, minus that without perception"
    return claim, measure, points(leads[name]), above_zero(leads[name], negligible=NEGLIGIBLE)


def _lead(predictions: pd.DataFrame, claim: str, other: str) -> Row:
    measure = f"its lead in accuracy over “{words(other, 'model')}”"
    if other not in set(predictions["model"]):
        return claim, measure, "not run", UNTESTED
    lead = _paired(predictions, "culture_mf", other)
    return claim, measure, points(lead), above_zero(lead, negligible=NEGLIGIBLE)


def _over_rival(predictions: pd.DataFrame, claim: str, rival: str, reported: float) -> Row:
    """A rival that we train less well than the paper did is credited with the shortfall."""
    _, measure, result, verdict = _lead(predictions, claim, rival)
    if verdict != HOLDS:
        return claim, measure, result, verdict
    ours = accuracies(pick(predictions, protocol="annotation", model=rival))["value"].item()
    if (shortfall := reported - ours) < _paired(predictions, "culture_mf", rival)["low"]:
        return claim, measure, result, verdict
    result += f", but that rival is {100 * shortfall:.1f} points short of the paper's"
    return claim, measure, result, UNCLEAR


def judge_claims(
    predictions: pd.DataFrame,
    encoders: list[str],
    zero_shot: list[str],
    claimed: float,
    reported: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """A row for each claim about the whole model. `claimed` is the headline accuracy.

    List only rivals of the paper's size: a claim with none is not tested. `reported` has the
    accuracies that the paper gives them.
    """
    own = accuracies(pick(predictions, model="culture_mf")).set_index("protocol")[
        ["value", "low", "high"]
    ]
    rows: list[Row] = [
        (
            f"The model reaches {claimed:.1%} on {split}",
            f"accuracy by {protocol}",
            percent(corrected(own.loc[protocol], _CLAIMS)),
            near_zero(corrected(own.loc[protocol], _CLAIMS) - claimed, margin=ITS_LEAD),
        )
        for protocol, split in (
            ("post", "unseen posts, the stated split"),
            ("annotation", "the split that Table 3 implies"),
        )
    ]
    rivals = {
        "It beats a fine-tuned encoder with background tokens": encoders or ["a full-size encoder"],
        "It beats zero-shot prompting": zero_shot or ["a 7B model"],
    }
    rows += [
        _over_rival(predictions, claim, name, (reported or {}).get(name, 0))
        for claim, names in rivals.items()
        for name in names
    ]
    rows.append(
        _lead(predictions, "(Implied) Culture and text add to knowing the two ids", "id_logistic")
    )
    return pd.DataFrame(rows, columns=_COLUMNS)


def judge_design(predictions: pd.DataFrame, subsets: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim about the model's parts. `subsets` is as notebook 07 predicts it."""
    rows = [_lead(predictions, claim, f"culture_mf_{name}") for name, claim in _ABLATIONS.items()]
    tenth, ranked = (_paired(subsets, "leverage 0.1", other) for other in ("all", "random 0.1"))
    rows += [
        _most_critical(predictions),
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
        result=first["result"] + " and " + second["result"],
        verdict=first["verdict"].where(first["verdict"] == second["verdict"], UNCLEAR),
    )
