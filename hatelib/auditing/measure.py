"""From a user's table to rates by group."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from hatelib import dialect
from hatelib.auditing.report import Audit
from hatelib.data import schemes
from hatelib.data.cleaning import decode
from hatelib.data.labels import BINARY, Scheme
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


def _flag_scores(table: Table, scores: pd.Series, threshold: float | None) -> pd.Series:
    usable = scores.between(0, 1) if threshold is None else scores.notna()
    if not usable.all():
        row = scores.index[~usable][0]
        raise HatelibError(
            f"The prediction {table.rows['prediction'][row][:60]!r} in row {row} of {table.name} "
            "is neither one of the labels nor a score from 0 to 1. Correct it or, for scores on "
            "another scale, give --threshold."
        )
    threshold = 0.5 if threshold is None else threshold
    table.notes.append(f"Predictions are read as scores, and {threshold:g} or more is toxic.")
    return scores.ge(threshold).map({False: "benign", True: "toxic"})


def _outcomes(
    table: Table, toxic: Names, benign: Names, threshold: float | None
) -> tuple[pd.Series, pd.Series, Scheme]:
    """Labels and predictions in one scheme, which is binary unless they share their classes."""
    labels, predictions = (values.tidy_all(table.rows[role]) for role in ("label", "prediction"))
    scores, same_classes = values.numbers(predictions), predictions.isin(labels.unique()).all()
    are_scores = threshold is not None or (not same_classes and scores.notna().mean() > 0.5)
    scheme = schemes.infer_scheme(
        labels if are_scores else pd.concat([labels, predictions]), table.name, toxic, benign
    )
    table.notes.append(
        f"Toxic labels: {', '.join(scheme.toxic) or 'none'}. "
        f"Benign labels: {', '.join(scheme.benign) or 'none'}."
    )
    if are_scores:
        return scheme.to_binary(labels), _flag_scores(table, scores, threshold), BINARY
    if same_classes and scheme.toxic and scheme.benign:
        return labels, predictions, scheme
    table.notes.append("Labels and predictions are compared as toxic or benign alone.")
    return scheme.to_binary(labels), scheme.to_binary(predictions), BINARY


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
    """The gaps to report: one for a pair of groups, or else each group's with the largest."""
    if len(order) < 2:
        return {}
    if named or len(order) == 2:
        return {"gap": (order[0], order[1])}
    if set(dialect.GROUPS) <= set(order):
        return {"gap": dialect.GROUPS}
    sizes = group.value_counts()
    largest = max(order, key=lambda name: sizes[name])
    return {f"gap: {name} minus {largest}": (name, largest) for name in order if name != largest}


def audit(
    source: str | Path | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    toxic: Names = (),
    benign: Names = (),
    groups: Names = (),
    threshold: float | None = None,
) -> Audit:
    """Measure a classifier's errors by group, from a file or a DataFrame.

    It needs a `label`, a `prediction` (a label or a toxicity score) and either a `group` or a
    `text` to tag; `columns` maps these to other names. `toxic` and `benign` sort the labels,
    `groups` names the two whose gap is wanted, and scores from `threshold` up are toxic.

    >>> rows = pd.DataFrame({"label": 0, "prediction": [0.9, 0.2, 0.1], "group": ["a", "a", "b"]})
    >>> audit(rows).table.query("metric == 'toxic_fpr'")["value"].round(2).tolist()
    [0.5, 0.0, 0.33, 0.5]
    """
    if threshold is not None and not math.isfinite(threshold):
        raise HatelibError(f"The threshold must be a number, and it is {threshold}.")
    if (
        len(set(map(values.tidy, values.listed(groups)))) not in (0, 2)
        or len(values.listed(groups)) > 2
    ):
        raise HatelibError("Name exactly two different groups, as in --groups first,second.")
    table = read_table(source, Columns(("label", "prediction"), ("text", "group"), columns or {}))
    table.drop_empty("label", "prediction")
    labels, predictions, scheme = _outcomes(table, toxic, benign, threshold)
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
    return Audit(result, (f"Audited {len(labels):,} rows of {table.name}.", *table.notes))
