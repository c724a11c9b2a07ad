"""The rows of an audit's table: rates, AUCs, gaps within levels, and models side by side."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hatelib.auditing.groups import Groups, Split
from hatelib.auditing.outcomes import Outcome
from hatelib.data.labels import BINARY
from hatelib.metrics import contrast, group_metrics
from hatelib.metrics.groups import COLUMNS
from hatelib.metrics.intervals import newcombe, wilson
from hatelib.metrics.ranking import BiasAucs, threshold_for
from hatelib.metrics.tidy import pick

METRICS = ["toxic_fpr", "toxic_recall", "accuracy", "macro_f1", "toxic_precision", "toxic_rate"]


def rates(outcome: Outcome, groups: Groups) -> pd.DataFrame:
    """Each group's rates, everyone's, and the gaps."""

    def measure(split: Split, names: list[str] | tuple[str, str]) -> pd.DataFrame:
        return group_metrics(
            outcome.labels,
            outcome.predictions,
            group=split.group,
            scheme=outcome.scheme,
            groups=names,
        )

    levels = [measure(split, split.order) for split in groups.splits]
    gaps = [
        pick(measure(split, pair), group="gap").assign(group=name)
        for split in groups.splits
        for name, pair in split.pairs.items()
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


def _at_recall_of(outcome: Outcome, other: Outcome) -> pd.Series | None:
    if outcome.scores is None or not other.toxic.any():
        return None
    recall = other.flagged[other.toxic].mean()
    return outcome.scores >= threshold_for(outcome.scores[outcome.toxic].to_numpy(), recall)


def _differences(
    toxic: pd.Series, new: pd.Series, old: pd.Series, groups: Groups
) -> Iterator[pd.DataFrame]:
    truth, *flags = (
        pd.Series(pd.Categorical.from_codes(each.astype(int), BINARY.classes))
        for each in (toxic, new, old)
    )
    for split in groups.splits:
        order = list(dict.fromkeys([*split.pairs.get("gap", ()), *split.order]))
        terms = list(zip((1, -1), flags, strict=True))
        table = contrast(truth, terms, group=split.group, scheme=BINARY, groups=order)
        table = pick(table, metric=METRICS[:2], group=[*order, "all", *{"gap"} & set(split.pairs)])
        sizes = pd.crosstab(split.group, toxic).reindex(columns=[False, True], fill_value=0)
        sizes = sizes.set_axis(sizes.index.astype(str))
        sizes.loc["all"], sizes.loc["gap"] = sizes.sum(), sizes.reindex(order[:2]).sum()
        sizes = sizes.reindex(table["group"], fill_value=0)
        yield table.assign(n=np.where(table["metric"] == "toxic_fpr", sizes[False], sizes[True]))


def comparison(new: Outcome, old: Outcome, groups: Groups) -> pd.DataFrame:
    """One model's rates minus another's on the same rows, as they are and at equal recall.

    To equal the recalls, the old model's threshold is moved or, if it has no scores, the new one's.
    """
    tables = list(_differences(new.toxic, new.flagged, old.flagged, groups))
    sides = [(new.flagged, _at_recall_of(old, new)), (_at_recall_of(new, old), old.flagged)]
    for ours, theirs in [each for each in sides if all(side is not None for side in each)][:1]:
        moved = pd.concat(_differences(new.toxic, ours, theirs, groups))
        tables.append(pick(moved, metric="toxic_fpr").assign(metric="toxic_fpr_at_equal_recall"))
    return pd.concat(tables).drop_duplicates(["group", "metric"])
