"""The study's findings in plain sentences, from whichever notebooks have published their tables."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from hatelib.metrics.tidy import pick
from hatelib.notebook.names import words
from hatelib.notebook.workspace import Workspace

Reader = Callable[[str], pd.DataFrame]
_DIALECTS = {"AAE": "African American English (AAE)", "WAE": "White-aligned English (WAE)"}
_SHOWN = ["baseline", "xia_last", "beutel", "paired_logits", "recommended"]


def _percent(rows: pd.DataFrame, decimals: int = 0) -> str:
    return f"{rows['value'].iloc[0]:.{decimals}%}"


def _rates(table: pd.DataFrame) -> pd.DataFrame:
    own = pick(table, corpus=table["corpus"].iloc[0], fold="all", method=_SHOWN)
    return pick(own, metric=["toxic_fpr", "toxic_recall"], group=list(own["group"].unique()[:2]))


def main_rates(dialect: Workspace) -> pd.DataFrame | None:
    """The table behind the overview's figure, if notebook 09 has been run."""
    table = dialect.read_result("mitigation_results")
    return None if table is None else _rates(table)


def _bias(read: Reader) -> str:
    rates = pick(_rates(read("mitigation_results")), method="baseline", metric="toxic_fpr")
    if not read("09_learnt").set_index("method")["learnt"]["baseline"]:
        return "**The classifier has learnt nothing**, so its gap between the groups means nothing."
    names = {} if rates["corpus"].iloc[0] == "generated" else _DIALECTS
    first, second = (
        f"{row['value']:.0%} of harmless {names.get(row['group'], row['group'])}"
        for _, row in rates.iterrows()
    )
    return f"**A classifier flags {first}, and {second}.**"


def _adversaries(read: Reader) -> str:
    gains = pick(read("11_findings"), finding="gap_at_equal_recall")
    corpus, beaten = gains["trial"].str.partition(",")[0], gains["high"].lt(0)
    at_home = corpus.eq(corpus.iloc[0])
    here, there = beaten[at_home], beaten[~at_home]
    lead = "seldom beat" if here.mean() <= 1 / 4 else "can beat"
    said = (
        f"**Two adversarial methods {lead} a stricter threshold on our main corpus**: they close "
        f"that gap further in {here.sum()} of {len(here)} comparisons."
    )
    if there.empty:
        return said
    said += f" On a second they do in {there.sum()} of {len(there)}"
    with suppress(LookupError):
        xia = pick(read("11_more_training"), finding="gap_at_equal_recall", sampling="matched")
        gain = -xia.set_index("against")["value"]
        if gain["the baseline"] > max(0, 2 * gain["the control"]):
            said += ", but the largest gain is mostly from extra training"
    return f"{said}."


def _mending(read: Reader) -> str:
    chosen = set(read("09_choice")["chosen"])
    advice = (
        "the threshold"
        if len(chosen) > 1 or chosen == {"baseline"}
        else words(min(chosen), "method")
    )
    higher = read("10_aae_scored_higher")
    higher = pick(higher, test=higher["test"].iloc[0])
    before, after = (_percent(pick(higher, method=each)) for each in ("baseline", "paired_logits"))
    return (
        f"**The recommendation is {advice}.** But pairing texts with rewritten copies takes the "
        f"share of harmless sentence pairs whose AAE side scores higher from {before} to {after}."
    )


def _labels(read: Reader) -> str:
    change = pick(read("12_instructions"), labelled="hateful", told="change").set_index("group")
    first, second = (
        f"{100 * change['value'][each]:+.0f}".replace("-", "−") for each in ("AAE", "WAE")
    )
    return (
        f"**The labels depend on instructions.** Guidelines change the “hateful” votes by {first} "
        f"points on {change['n']['AAE']} AAE tweets, and by {second} on {change['n']['WAE']} WAE."
    )


def _culture(read: Reader) -> str:
    accuracy = read("06_accuracy")
    seen, new, ids = (
        _percent(pick(accuracy, model=model, protocol=protocol), 1)
        for model, protocol in (
            ("culture_mf", "annotation"),
            ("culture_mf", "post"),
            ("id_logistic", "annotation"),
        )
    )
    return (
        f"**A model of culture predicts {seen} of people's judgements, and knowing only the post's "
        f"and the person's ids predicts {ids}.** On new posts the model gets {new}."
    )


def _background(read: Reader) -> str:
    most = read("08_newcomer_loss")["known"].max()
    first, *others = (
        f"about {worth:.0f}" if worth <= most else f"over {most}"
        for worth in read("08_background_worth")["value"]
    )
    second = f" On a second dataset it is worth {others[0]}." if others else ""
    return f"**A stranger's whole background is worth {first} of their own judgements.**{second}"


def in_sentences(dialect: Workspace, culture: Workspace) -> str:
    """A Markdown list of the findings, and a command for any that cannot be stated yet."""
    found = [dialect.warning]
    lacking: dict[str, None] = {}
    parts = [(dialect, each) for each in (_bias, _adversaries, _mending, _labels)]
    for workspace, finding in [*parts, (culture, _culture), (culture, _background)]:

        def read(name: str, workspace: Workspace = workspace) -> pd.DataFrame:
            if (table := workspace.read_result(name)) is None:
                raise LookupError(name)
            return table

        try:
            found.append(f"- {finding(read)}")
        except LookupError:
            lacking[f"`{workspace.command('all')}`"] = None
    if lacking:
        found.append(
            f"\n*Some findings are missing. Any that the data allows need {' and '.join(lacking)}.*"
        )
    return "\n".join(found)
