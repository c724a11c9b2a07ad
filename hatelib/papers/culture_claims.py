"""The culture paper's claims, each as a measurement and a rule for judging it."""

from collections.abc import Mapping

import pandas as pd

from hatelib.culture.results import accuracies
from hatelib.display.names import words
from hatelib.metrics.tidy import percent, pick, points
from hatelib.papers.verdicts import HOLDS, UNCLEAR, UNTESTED, above_zero, corrected, near_zero

# The paper's own margins are between half a point and a point.
NEGLIGIBLE, ITS_LEAD = 0.005, 0.01
_SPLITS = {"post": "unseen posts, the stated split", "annotation": "the split that Table 3 implies"}
_ABLATIONS = {
    "sum": "Learned weights beat sum pooling",
    "mean": "Learned weights beat mean pooling",
    "annotator": "Combinations beat plain annotator vectors",
    "no_perception": "Hate perception helps",
    "no_q": "The post's factors help",
    "no_text": "The text embedding helps",
}
_IDS = "(Implied) Culture and text add to knowing the two ids"
_CRITICAL = "Hate perception is the most critical factor"
_ENOUGH = "A tenth of the combinations is enough"
_RANKED = "(Implied) Leverage finds the right tenth"
_COLUMNS = ["claim", "measure", "result", "verdict"]
Row = tuple[str, str, str, str]


def _rivals(encoders: list[str], zero_shot: list[str]) -> list[tuple[str, str]]:
    """Each claim of a lead over a rival, with the rival's name."""
    rivals = {
        "It beats a fine-tuned encoder with background tokens": encoders or ["a full-size encoder"],
        "It beats zero-shot prompting": zero_shot or ["a 7B model"],
    }
    return [(claim, name) for claim, names in rivals.items() for name in names]


def count_claims(encoders: list[str], zero_shot: list[str]) -> int:
    """How many claims `judge_claims` and `judge_design` judge between them, with these rivals."""
    whole = [*_SPLITS, *_rivals(encoders, zero_shot), _IDS]
    return len([*whole, *_ABLATIONS, _CRITICAL, _ENOUGH, _RANKED])


def _paired(predictions: pd.DataFrame, model: str, other: str, claims: int) -> pd.Series:
    both = pick(predictions, protocol="annotation", model=[model, other])
    return corrected(accuracies(both, versus=other)[["value", "low", "high"]].iloc[0], claims)


def _most_critical(predictions: pd.DataFrame, claims: int) -> Row:
    """Leaving perception out must cost more than leaving out either other input."""
    claim, without = _CRITICAL, "culture_mf_no_perception"
    others = {"culture_mf_no_q": "the post's factors", "culture_mf_no_text": "the text"}
    if not {without, *others} <= set(predictions["model"]):
        return claim, "accuracy without each input", "not run", UNTESTED
    leads = {name: _paired(predictions, other, without, claims) for other, name in others.items()}
    name = min(leads, key=lambda each: leads[each]["value"])
    measure = f"accuracy without {name}, minus that without perception"
    return claim, measure, points(leads[name]), above_zero(leads[name], negligible=NEGLIGIBLE)


def _lead(predictions: pd.DataFrame, claim: str, other: str, claims: int) -> Row:
    measure = f"its lead in accuracy over “{words(other, 'model')}”"
    if other not in set(predictions["model"]):
        return claim, measure, "not run", UNTESTED
    lead = _paired(predictions, "culture_mf", other, claims)
    return claim, measure, points(lead), above_zero(lead, negligible=NEGLIGIBLE)


def _over_rival(
    predictions: pd.DataFrame, claim: str, rival: str, reported: float, claims: int
) -> Row:
    """A rival that we train less well than the paper did is credited with the shortfall."""
    _, measure, result, verdict = _lead(predictions, claim, rival, claims)
    if verdict != HOLDS:
        return claim, measure, result, verdict
    ours = accuracies(pick(predictions, protocol="annotation", model=rival))["value"].item()
    if (shortfall := reported - ours) < _paired(predictions, "culture_mf", rival, claims)["low"]:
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
    claims = count_claims(encoders, zero_shot)
    own = accuracies(pick(predictions, model="culture_mf")).set_index("protocol")
    rows: list[Row] = []
    for protocol, split in _SPLITS.items():
        accuracy = corrected(own[["value", "low", "high"]].loc[protocol], claims)
        claim = f"The model reaches {claimed:.1%} on {split}"
        measure = f"accuracy with {words(protocol, 'protocol').lower()} held out"
        verdict = near_zero(accuracy - claimed, margin=ITS_LEAD)
        rows.append((claim, measure, percent(accuracy), verdict))
    for claim, name in _rivals(encoders, zero_shot):
        rows.append(_over_rival(predictions, claim, name, (reported or {}).get(name, 0), claims))
    rows.append(_lead(predictions, _IDS, "id_logistic", claims))
    return pd.DataFrame(rows, columns=_COLUMNS)


def judge_design(predictions: pd.DataFrame, subsets: pd.DataFrame, claims: int) -> pd.DataFrame:
    """A row for each claim about the model's parts. `subsets` is as notebook 07 predicts it.

    Intervals are widened for the number of `claims` in the whole table: see `count_claims`.
    """
    rows = [
        _lead(predictions, claim, f"culture_mf_{name}", claims)
        for name, claim in _ABLATIONS.items()
    ]
    tenth = _paired(subsets, "leverage 0.1", "all", claims)
    ranked = _paired(subsets, "leverage 0.1", "random 0.1", claims)
    enough = above_zero(tenth[["low", "high"]] + NEGLIGIBLE, negligible=0)
    better = above_zero(ranked, negligible=NEGLIGIBLE)
    rows += [
        _most_critical(predictions, claims),
        (_ENOUGH, "accuracy minus that with all", points(tenth), enough),
        (_RANKED, "accuracy minus a random tenth's", points(ranked), better),
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def where_both_agree(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Two fits' verdicts on the same claims as one table, undecided wherever they differ."""
    return first.assign(
        result=first["result"] + " and " + second["result"],
        verdict=first["verdict"].where(first["verdict"] == second["verdict"], UNCLEAR),
    )
