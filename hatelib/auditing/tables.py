"""The rows of an audit's table: rates, AUCs, gaps within levels, and models side by side."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hatelib.auditing.groups import Division, Groups
from hatelib.auditing.outcomes import Outcome
from hatelib.data.labels import BINARY, positions
from hatelib.metrics import contrast, group_metrics
from hatelib.metrics.equal_recall import extra_false_positives
from hatelib.metrics.groups import COLUMNS
from hatelib.metrics.intervals import newcombe, percentiles, wilson
from hatelib.metrics.ranking import BiasAucs
from hatelib.metrics.tidy import pick
from hatelib.tables.reader import Table

METRICS = ["toxic_fpr", "toxic_recall", "accuracy", "macro_f1", "toxic_precision", "toxic_rate"]


def rates(outcome: Outcome, groups: Groups) -> pd.DataFrame:
    """Each group's rates, everyone's, and the gaps."""

    def measure(division: Division, names: list[str] | tuple[str, str]) -> pd.DataFrame:
        table = group_metrics(
            outcome.labels,
            outcome.predictions,
            group=division.group,
            scheme=outcome.scheme,
            groups=names,
        )
        # A group that lacks a class has no F1 for it, and so no average over all the classes.
        recalls = pick(table, metric=[f"recall_{name}" for name in outcome.scheme.classes])
        lacking = table["group"].isin(recalls["group"][recalls["value"].isna()])
        table.loc[lacking & table["metric"].eq("macro_f1"), ["value", "low", "high"]] = np.nan
        return table

    levels = [measure(division, division.order) for division in groups.divisions]
    gaps = [
        pick(measure(division, pair), group="gap").assign(group=name)
        for division in groups.divisions
        for name, pair in division.gaps.items()
    ]
    own = [each.query("group not in ('gap', 'all')") for each in levels]
    return pick(pd.concat([*own, pick(levels[0], group="all"), *gaps]), metric=METRICS)


def aucs(outcome: Outcome, groups: Groups) -> pd.DataFrame:
    """Each group's three AUCs, and everyone's. Decisions without scores have none."""
    rows = []
    if outcome.scores is not None:
        areas = BiasAucs(outcome.toxic.to_numpy(), outcome.scores.to_numpy())
        for name, member in groups.members():
            rows += [(name, metric, *each) for metric, each in areas.of(member.to_numpy()).items()]
        rows.append(("all", "auc", *areas.overall))
    return pick(pd.DataFrame(rows, columns=COLUMNS), metric=["auc", "bpsn_auc", "bnsp_auc"])


def within(
    outcome: Outcome, group: pd.Series, pair: tuple[str, str], levels: Mapping[str, pd.Series]
) -> pd.DataFrame:
    """A pair's false-positive rates and their gap, among the rows of each level."""
    rows, flagged = [], outcome.flagged
    benign = [~outcome.toxic & (group == name) for name in pair]
    for level, inside in levels.items():
        first, second = ((flagged[each & inside].sum(), (each & inside).sum()) for each in benign)
        shares = [hits / n if n else np.nan for hits, n in (first, second)]
        found = {
            pair[0]: (shares[0], *wilson(*first), first[1]),
            pair[1]: (shares[1], *wilson(*second), second[1]),
            "gap": (shares[0] - shares[1], *newcombe(first, second), first[1] + second[1]),
        }
        rows += [(f"{level}: {name}", "toxic_fpr_within", *each) for name, each in found.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def _paired(new: Outcome, old: Outcome, division: Division, order: list[str]) -> pd.DataFrame:
    """One model's rates minus another's, by group."""
    new, old = new.as_binary(), old.as_binary()
    terms = [(1, new.predictions), (-1, old.predictions)]
    table = contrast(new.labels, terms, group=division.group, scheme=BINARY, groups=order)
    return pick(table, metric=["toxic_fpr", "toxic_recall"])


def _at_equal_recall(
    new: Outcome, old: Outcome, division: Division, order: list[str]
) -> Iterator[tuple[str, str, float, float, float]]:
    """The same for false positives, with the old model's threshold moved, or else the new one's."""
    fixed, moved = (new, old) if old.scores is not None else (old, new)
    if moved.scores is None or not new.toxic.any():
        return
    flagged = fixed.flagged
    if fixed.scores is not None:
        # The other model gets the highest threshold that catches as much, so this one must too.
        flagged = flagged & fixed.scores.ge(fixed.scores[flagged & fixed.toxic].min())
    # Rows in none of the groups get the last number.
    group = positions(division.group, order) % (len(order) + 1)
    columns = new.toxic.to_numpy(), flagged.to_numpy(), moved.scores.to_numpy()
    extra = extra_false_positives(*columns, group, len(order) + 1)
    if fixed is old:
        extra = 0 - extra  # Unlike a plain minus sign, this does not turn 0.0 into -0.0.
    found = dict(zip(order, extra.T, strict=False))
    found |= {"all": extra[:, -1], "gap": extra[:, 0] - extra[:, 1]}
    for name, draws in found.items():
        yield name, "toxic_fpr_at_equal_recall", draws[0], *percentiles(draws[1:])


def comparison(new: Outcome, old: Outcome, groups: Groups) -> pd.DataFrame:
    """One model's rates minus another's on the same rows, as they are and at equal recall."""
    tables = []
    for division in groups.divisions:
        order = list(dict.fromkeys([*division.gaps.get("gap", ()), *division.order]))
        equalled = pd.DataFrame(_at_equal_recall(new, old, division, order), columns=COLUMNS[:-1])
        table = pd.concat([e for e in (_paired(new, old, division, order), equalled) if len(e)])
        if "gap" not in division.gaps:
            table = table[table["group"] != "gap"]
        sizes = pd.DataFrame({"harmless": ~new.toxic, "toxic": new.toxic})
        sizes = sizes.groupby(division.group, observed=False).sum()
        sizes = sizes.set_axis(list(sizes.index))
        sizes.loc["all"], sizes.loc["gap"] = sizes.sum(), sizes.loc[order[:2]].sum()
        sizes = sizes.loc[table["group"]]
        n = np.where(table["metric"] == "toxic_recall", sizes["toxic"], sizes["harmless"])
        tables.append(table.assign(n=n))
    return pd.concat(tables).drop_duplicates(["group", "metric"])


def row_scores(table: Table, outcomes: Mapping[str, Outcome], groups: Groups) -> pd.DataFrame:
    """Each row of the user's table, with each model's score and flag."""
    rows = table.rows.filter(["text", "pair", "label"]).assign(row=table.rows.index)
    if groups.overlapping:
        rows = rows.assign(**{f"in {name}": member for name, member in groups.members()})
    else:
        rows["group"] = groups.divisions[0].group
    parts = []
    for name, outcome in outcomes.items():
        score = np.nan if outcome.scores is None else outcome.scores
        part = rows.assign(toxic=outcome.toxic) if "label" in rows else rows
        part = part.assign(score=score, flagged=outcome.flagged)
        parts.append(part.assign(model=name) if len(outcomes) > 1 else part)
    return pd.concat(parts).set_index("row").reset_index()
