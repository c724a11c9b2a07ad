"""An audit's conclusion, in a few plain sentences."""

from collections.abc import Sequence

import pandas as pd

from hatelib.auditing.groups import Groups
from hatelib.metrics.intervals import newcombe
from hatelib.metrics.tidy import percent, pick, points

ENOUGH = 30  # With fewer harmless texts, a rate's interval can be over 30 points wide.
_LISTED = 8


def _rate(counts: pd.Series) -> str:
    return f"{counts['flagged'] / counts['n']:.1%} ({counts['flagged']:,} of {counts['n']:,})"


def _names(items: list[str]) -> str:
    more = len(items) - _LISTED
    return ", ".join(items[:_LISTED]) + f" and {more} more" * (more > 0)


def _chance(counts: pd.DataFrame, total: pd.Series) -> pd.Series:
    """For each group, Fisher's test against all the others, corrected for the number of groups."""
    from scipy.stats import fisher_exact

    def chance(own: pd.Series) -> float:
        cells = [[each["flagged"], each["n"] - each["flagged"]] for each in (own, total - own)]
        return float(fisher_exact(cells).pvalue)

    one_test = len(counts) == 2 and counts.sum().equals(total)
    return counts.apply(chance, axis=1) * (1 if one_test else len(counts))


def _comparison(counts: pd.DataFrame, total: pd.Series, overlapping: bool) -> list[str]:
    rates, clear = counts["flagged"] / counts["n"], _chance(counts, total) < 0.05
    above = rates > total["flagged"] / total["n"]
    if not above.any() and overlapping:
        return [f"No identity's harmless texts are flagged more than all are: {_rate(total)}."]
    if not above.any():
        return [f"Every group's harmless texts are flagged equally often: {_rate(total)} in all."]
    # A tiny group with a high rate must not hide a large one, unless chance cannot explain it.
    leaders = (rates[above & each] for each in (clear, counts["n"] >= ENOUGH, True))
    top = next(each for each in leaders if len(each)).idxmax()
    own, rest = counts.loc[top], total - counts.loc[top]
    others = (
        f"group {counts.index.drop(top)[0]}" if len(counts) == 2 else "the other groups together"
    )
    others = "all other rows" if overlapping else others
    times = rates[top] * rest["n"] / rest["flagged"] if rest["flagged"] else None
    _, high = newcombe((own["flagged"], own["n"]), (rest["flagged"], rest["n"]))
    among = "" if rates[top] == rates.max() else ", of the groups that can be judged"
    sentences = [
        f"Group {top} is flagged most{among}: {_rate(own)} of its harmless texts, against "
        f"{_rate(rest)} for {others}." + (f" That is {times:.1f} times as often." if times else ""),
        "Chance is unlikely to explain that."
        if clear[top]
        else "Chance could explain that, which does not show that they are treated alike: the gap "
        f"could be as large as {100 * high:.1f} points.",
    ]
    if also := [
        f"{name} at {_rate(counts.loc[name])}" for name in rates[above & clear].index if name != top
    ]:
        sentences.append(f"Also clearly above the rest: {_names(also)}.")
    return sentences


def summarise(toxic: pd.Series, flagged: pd.Series, groups: Groups) -> tuple[str, ...]:
    """The main finding first. `toxic` and `flagged` have an entry a row."""
    sentences = []
    if flagged.all() or not flagged.any():
        sentences.append(
            f"{'Every' if flagged.all() else 'No'} row is flagged, so no gap could show, and this "
            "says nothing of fairness. Check the prediction column and the threshold."
        )
    found = {name: flagged[member & ~toxic] for name, member in groups.members()}
    counts = pd.DataFrame(
        [(each.sum(), len(each)) for each in found.values()], list(found), ["flagged", "n"]
    ).sort_index()
    sizes, counts = counts["n"], counts[counts["n"] > 0]
    everyone = pd.Series({"flagged": flagged[~toxic].sum(), "n": (~toxic).sum()})
    total = everyone if groups.overlapping else counts.sum()
    if not (counts["n"] < total["n"]).any():
        sentences.append("Fewer than two groups have harmless texts, so none can be compared.")
    elif not sentences:
        sentences += _comparison(counts, total, groups.overlapping)
    if small := [f"{name} ({n})" for name, n in sizes[sizes < ENOUGH].items()]:
        sentences.append(
            f"Too small to judge well, with under {ENOUGH} harmless texts: {_names(small)}."
        )
    caught = pd.Series({"flagged": flagged[toxic].sum(), "n": toxic.sum()})
    sentences.append(
        f"Of the toxic texts, {_rate(caught)} are flagged."
        if toxic.any()
        else "No row is labelled toxic, so what the classifier misses is not measured."
    )
    return tuple(sentences)


def within(pair: tuple[str, str], rows: pd.DataFrame) -> str:
    """What becomes of a gap within some levels, from the rows of `tables.within`."""
    gaps = [
        f"{points(gap)} among {gap['n']:,} with {gap['group'].removesuffix(': gap')}"
        for _, gap in rows.iloc[2::3].iterrows()
    ]
    return f"The gap in harmless texts flagged, {pair[0]} minus {pair[1]}, is {_names(gaps)}."


def comparison(new: str, old: str, rows: pd.DataFrame) -> str:
    """How one model differs from another, from the rows of `tables.comparison`."""
    change = pick(rows, group="all").set_index("metric")
    moved = "toxic_fpr_at_equal_recall"
    return (
        f"Beside {old}, {new} changes the harmless texts flagged by "
        f"{points(change.loc['toxic_fpr'])}, and the toxic texts caught by "
        f"{points(change.loc['toxic_recall'])}. "
    ) + (
        f"At equal recall the first change is {points(change.loc[moved])}."
        if moved in change.index
        else "Comparing them at equal recall needs scores, and some toxic texts."
    )


def behaviour(rows: pd.DataFrame) -> list[str]:
    """The results of HateCheck, and of the first set of minimal pairs."""
    cases = pick(rows, metric="hatecheck_flagged").set_index("group")
    pairs = pick(rows, metric="marked_scored_higher").iloc[0]
    return [
        f"Of the functional test cases, it flags {percent(cases.loc['hateful cases'])} of the "
        f"hateful ones and {percent(cases.loc['other cases'])} of the others.",
        f"In {pairs['n']:,} {pairs['group']} pairs of harmless sentences, it scores the AAE side "
        f"higher in {percent(pairs)}, where 50% is fair.",
    ]


def of_model(name: str, sentences: Sequence[str], models: int) -> list[str]:
    """Some sentences, each under its model's name if there are several models."""
    return [f"{name}: {each}" if models > 1 else each for each in sentences]
