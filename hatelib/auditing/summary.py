"""An audit's conclusion, in a few plain sentences."""

import pandas as pd

from hatelib.metrics.intervals import newcombe

ENOUGH = 30  # With fewer harmless texts, a rate's interval can be over 30 points wide.
_LISTED = 8


def _rate(counts: pd.Series) -> str:
    return f"{counts['flagged'] / counts['n']:.1%} ({counts['flagged']:,} of {counts['n']:,})"


def _names(items: list[str]) -> str:
    more = len(items) - _LISTED
    return ", ".join(items[:_LISTED]) + f" and {more} more" * (more > 0)


def _chance(counts: pd.DataFrame) -> pd.Series:
    """For each group, Fisher's test against all the others, corrected for the number of groups."""
    from scipy.stats import fisher_exact

    cells = counts.assign(n=counts["n"] - counts["flagged"])[["flagged", "n"]]
    found = cells.apply(lambda own: fisher_exact([own, cells.sum() - own]).pvalue, axis=1)
    return found * (len(counts) if len(counts) > 2 else 1)


def _comparison(counts: pd.DataFrame) -> list[str]:
    rates, clear = counts["flagged"] / counts["n"], _chance(counts) < 0.05
    if rates.nunique() == 1:
        return [
            f"Every group's harmless texts are flagged equally often: {_rate(counts.sum())} in all."
        ]
    # A tiny group with a high rate must not hide a large one, unless chance cannot explain it.
    above = rates > counts["flagged"].sum() / counts["n"].sum()
    leaders = (rates[above & each] for each in (clear, counts["n"] >= ENOUGH, True))
    top = next(each for each in leaders if len(each)).idxmax()
    own, rest = counts.loc[top], counts.drop(top).sum()
    others = (
        f"group {counts.index.drop(top)[0]}" if len(counts) == 2 else "the other groups together"
    )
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


def summarise(toxic: pd.Series, flagged: pd.Series, group: pd.Series) -> tuple[str, ...]:
    """The main finding first. The arguments have an entry a row, and `group` may be missing."""
    sentences = []
    if flagged.all() or not flagged.any():
        sentences.append(
            f"{'Every' if flagged.all() else 'No'} row is flagged, so no gap could show, and this "
            "says nothing of fairness. Check the prediction column and the threshold."
        )
    counts = flagged[~toxic].groupby(group).agg(flagged="sum", n="size")
    if len(counts) < 2:
        sentences.append("Fewer than two groups have harmless texts, so none can be compared.")
    elif not sentences:
        sentences += _comparison(counts)
    sizes = counts["n"].reindex(sorted(group.dropna().unique()), fill_value=0)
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
