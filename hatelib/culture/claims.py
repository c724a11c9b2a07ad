"""The culture paper's claims, each as a measurement and a rule for judging it."""

import pandas as pd

from hatelib.culture.results import accuracies
from hatelib.metrics.verdicts import UNCLEAR, above_zero, near_zero
from hatelib.prose import percent, pick, points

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
Row = tuple[str, str, str, str]


def _lead(predictions: pd.DataFrame, claim: str, other: str) -> Row:
    both = pick(predictions, protocol="annotation", model=["culture_mf", other])
    if other not in set(both["model"]):
        return claim, f"accuracy minus {other}'s", "not run", UNCLEAR
    lead = accuracies(both, versus=other).iloc[0]
    return claim, f"accuracy minus {other}'s", points(lead), above_zero(lead, negligible=NEGLIGIBLE)


def judge_claims(
    predictions: pd.DataFrame,
    encoders: list[str],
    zero_shot: list[str],
    subsets: pd.DataFrame,
    claimed: float,
) -> pd.DataFrame:
    """A row a claim. `subsets` has notebook 07's predictions, and `claimed` is the headline."""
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
        for name in encoders
    ]
    rows += [_lead(predictions, "It beats zero-shot prompting", name) for name in zero_shot]
    rows += [_lead(predictions, claim, f"culture_mf_{name}") for name, claim in _ABLATIONS.items()]
    rows.append(
        _lead(predictions, "(Implied) Culture and text add to knowing the two ids", "id_logistic")
    )

    tenth = pick(accuracies(subsets, versus="all"), model="leverage 0.1").iloc[0]
    ranked = pick(accuracies(subsets, versus="random 0.1"), model="leverage 0.1").iloc[0]
    rows += [
        (
            "A tenth of the combinations is enough",
            "accuracy minus that with all",
            points(tenth),
            near_zero(tenth, margin=NEGLIGIBLE),
        ),
        (
            "(Implied) Leverage finds the right tenth",
            "accuracy minus a random tenth's",
            points(ranked),
            above_zero(ranked, negligible=NEGLIGIBLE),
        ),
    ]
    return pd.DataFrame(rows, columns=["claim", "measure", "result", "verdict"])
