"""From a user's table to rates by group."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from hatelib import dialect
from hatelib.auditing.outcomes import read_outcomes
from hatelib.auditing.report import Audit
from hatelib.auditing.summary import summarise
from hatelib.data.cleaning import decode
from hatelib.dialect.tagger import foreign_notes
from hatelib.errors import HatelibError
from hatelib.metrics import group_metrics
from hatelib.tables import values
from hatelib.tables.columns import Columns
from hatelib.tables.reader import Table, read_table
from hatelib.tables.values import Names

NO_GROUP = "(no group)"
MAX_GROUPS = 100
METRICS = ["toxic_fpr", "toxic_recall", "accuracy", "macro_f1", "toxic_precision", "toxic_rate"]


def _wanted(names: Mapping[str, str], dialects: bool) -> Columns:
    if not dialects:
        return Columns(("label", "prediction"), ("group", "text"), names, one_optional=True)
    if names.get("group"):
        raise HatelibError("Give either --dialects or --group-column: each makes the groups.")
    return Columns(("label", "prediction", "text"), (), names)


def _groups(table: Table) -> pd.Series:
    if "group" in table.rows:
        group = values.categories(table.rows["group"])
        if group.nunique() > MAX_GROUPS:
            raise HatelibError(
                f"{table.name} has {group.nunique():,} groups, and the limit is {MAX_GROUPS}. "
                "Check the group column, or merge the small groups."
            )
        # The report uses these names for rows of its own.
        reserved = group.isin(["all", "gap", NO_GROUP]) | group.str.startswith("gap: ")
        return group.where(~reserved, "group " + group)
    if "text" not in table.rows:
        raise HatelibError(
            f"{table.name} has neither a 'text' nor a 'group' column. Add one, or name it with "
            "--text-column or --group-column."
        )
    table.notes.append("Groups are dialects estimated from the words, not facts about authors.")
    shares = dialect.tag(table.rows["text"].map(decode))
    table.notes.extend(foreign_notes(shares))
    return shares["dialect"]


def _pairs(group: pd.Series, order: list[str], named: bool) -> dict[str, tuple[str, str]]:
    """The gaps to report: that of a leading pair, if any, and each group's with the largest."""
    if len(order) < 2:
        return {}
    pairs = {}
    if named or len(order) == 2:
        pairs["gap"] = order[0], order[1]
    elif set(dialect.GROUPS) <= set(order):
        pairs["gap"] = dialect.GROUPS
    sizes = group.value_counts()
    largest = max(order, key=lambda name: sizes[name])
    rest = [name for name in order if not {name, largest} <= set(pairs.get("gap", [largest]))]
    return pairs | {
        f"gap: {name} minus {largest}": (name, largest) for name in rest if name != largest
    }


def audit(
    source: str | Path | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    toxic: Names = (),
    benign: Names = (),
    groups: Names = (),
    threshold: float | None = None,
    label_threshold: float | None = None,
    dialects: bool = False,
    encoding: str = "",
) -> Audit:
    """Measure a classifier's errors by group, from a file or a DataFrame.

    It needs a `label`, a `prediction` (a label or a toxicity score) and either a `group` or a
    `text` to tag; `columns` maps these to other names. `toxic` and `benign` sort the labels,
    `groups` names the two whose gap is wanted, and scores from `threshold` up are toxic.
    Labels that are fractions need a `label_threshold`. `dialects` tags the texts even if there is
    a group column. A text file's `encoding` is detected unless it is given.

    >>> rows = pd.DataFrame({"label": 0, "prediction": [0.9, 0.2, 0.1], "group": ["a", "a", "b"]})
    >>> audit(rows).table.query("metric == 'toxic_fpr'")["value"].round(2).tolist()
    [0.5, 0.0, 0.33, 0.5]
    """
    for each in (threshold, label_threshold):
        if each is not None and not math.isfinite(each):
            raise HatelibError(f"A threshold must be a number, and it is {each}.")
    if (
        len(set(map(values.tidy, values.listed(groups)))) not in (0, 2)
        or len(values.listed(groups)) > 2
    ):
        raise HatelibError("Name exactly two different groups, as in --groups first,second.")
    table = read_table(source, _wanted(columns or {}, dialects), encoding)
    table.drop_empty("label", "prediction")
    labels, predictions, scheme = read_outcomes(table, toxic, benign, threshold, label_threshold)
    group = _groups(table)
    order = values.order_groups(group, groups)
    pairs = _pairs(group, order, named=bool(values.listed(groups)))
    if missing := group.isna().sum():
        order.append(NO_GROUP)
        table.notes.append(
            f"{missing:,} row(s) have no group. They count in {NO_GROUP} and in all."
        )
    if "gap" in pairs:
        table.notes.append("The gap is {} minus {}.".format(*pairs["gap"]))

    everyone = group.fillna(NO_GROUP).astype("category")
    labels, predictions = labels.astype("category"), predictions.astype("category")

    def measure(groups: list[str] | tuple[str, str]) -> pd.DataFrame:
        return group_metrics(labels, predictions, group=everyone, scheme=scheme, groups=groups)

    parts = [measure(order).query("group != 'gap'")]
    parts += [
        measure(pair).query("group == 'gap'").assign(group=name) for name, pair in pairs.items()
    ]
    result = pd.concat(parts)
    result = pd.concat(result[result["metric"] == metric] for metric in METRICS).reset_index(
        drop=True
    )
    used = ", ".join(f"{name!r} as the {role}" for role, name in table.columns.items())
    notes = f"Audited {len(labels):,} rows of {table.name}, with {used}.", *table.notes
    summary = summarise(labels.isin(scheme.toxic), predictions.isin(scheme.toxic), group)
    return Audit(result, notes, summary, table.columns)
