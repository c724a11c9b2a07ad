"""Who is compared with whom: a column, several columns crossed, identities, or dialects."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from hatelib import dialect
from hatelib.data.cleaning import decode
from hatelib.dialect.tagger import foreign_notes
from hatelib.errors import HatelibError
from hatelib.tables import values
from hatelib.tables.reader import Table
from hatelib.tables.values import Names

NO_GROUP, REST = "(no group)", "the rest"
MAX_GROUPS = 100
_STRICT = 0.5


@dataclass(frozen=True)
class Split:
    """One way to divide the rows: each row's `group`, those to show in `order`, and named gaps."""

    group: pd.Series
    order: list[str]
    pairs: dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Groups:
    """One split, or one for each identity. `strict` holds dialects by a stricter rule."""

    splits: list[Split]
    overlapping: bool = False
    strict: dict[str, pd.Series] = field(default_factory=dict)

    def members(self) -> Iterator[tuple[str, pd.Series]]:
        """Each real group, and whether each row is in it."""
        for split in self.splits:
            yield from ((name, split.group == name) for name in split.order if name != NO_GROUP)

    def leading(self, rates: pd.DataFrame) -> tuple[pd.Series, tuple[str, str]] | None:
        """The pair to look into, and its split's groups: the main gap, or else the clearest."""
        pairs = {name: (s.group, pair) for s in self.splits for name, pair in s.pairs.items()}
        gaps = rates[rates["metric"].eq("toxic_fpr") & rates["group"].isin(pairs)].set_index(
            "group"
        )
        clear = pd.concat([gaps["low"], -gaps["high"]]).dropna()
        return pairs.get("gap") or (pairs[str(clear.idxmax())] if len(clear) else None)


def _unreserved(names: pd.Series) -> pd.Series:
    """The report uses a few names for rows of its own."""
    reserved = names.isin(["all", "gap", NO_GROUP]) | names.str.startswith("gap: ")
    return names.where(~reserved, "group " + names)


def levels(table: Table, role: str) -> pd.Series:
    """A role's categories. Those of several columns are crossed, and missing if any is."""
    first, *others = (values.categories(table.rows[each]) for each in table.roles(role))
    crossed = first.str.cat(others, sep=" + ") if others else first
    if crossed.nunique() > MAX_GROUPS:
        raise HatelibError(
            f"{table.name} has {crossed.nunique():,} {role}s, and the limit is {MAX_GROUPS}. "
            f"Check the {role} column, or merge the small {role}s."
        )
    return _unreserved(crossed)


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


def exclusive(table: Table, group: pd.Series, first: Names) -> Split:
    """Groups that do not overlap. `first` names the two whose gap leads."""
    order = values.order_groups(group, first)
    pairs = _pairs(group, order, named=bool(values.listed(first)))
    if missing := group.isna().sum():
        order.append(NO_GROUP)
        table.notes.append(
            f"{missing:,} row(s) have no group. They count in {NO_GROUP} and in all."
        )
    if "gap" in pairs:
        table.notes.append("The gap is {} minus {}.".format(*pairs["gap"]))
    return Split(group.fillna(NO_GROUP).astype("category"), order, pairs)


def _mentions(table: Table, role: str) -> pd.Series:
    cells = table.rows[role].astype("category")
    spelt = pd.Series(cells.cat.categories).map(values.tidy)
    shares = values.numbers(
        spelt.replace({"true": "1", "yes": "1", "false": "0", "no": "0", "": "0"})
    )
    if not shares.between(0, 1).all():
        raise HatelibError(
            f"The identity column {table.columns[role]!r} of {table.name} holds "
            f"{spelt[~shares.between(0, 1)].iloc[0][:40]!r}. It must hold shares from 0 to 1, or "
            "yes and no. For a column of names, use --group-column."
        )
    return pd.Series(shares.ge(0.5).to_numpy()[cells.cat.codes], cells.index)


def _identities(table: Table, crossed: Names) -> Groups:
    found = {table.columns[role]: _mentions(table, role) for role in table.roles("identity")}
    by_name = {values.tidy(name): each for name, each in found.items()}
    for cross in values.listed(crossed):
        parts = [values.tidy(each) for each in cross.split("+")]
        if set(parts) - set(by_name):
            raise HatelibError(f"Write an intersection as a+b, from {', '.join(found)}.")
        found[" + ".join(parts)] = pd.concat(map(by_name.__getitem__, parts), axis=1).all(axis=1)
    table.notes.append(
        "A row is in each identity whose column is 0.5 or more, and an empty cell is 0. Each is "
        "compared with all the other rows."
    )
    return Groups(
        [
            Split(
                pd.Series(
                    pd.Categorical.from_codes(member.astype(int), [REST, name]), member.index
                ),
                [name],
                {f"gap: {name} minus {REST}": (name, REST)},
            )
            for name, member in zip(
                _unreserved(pd.Series(list(found))), found.values(), strict=True
            )
        ],
        overlapping=True,
    )


def stricter(shares: pd.DataFrame) -> dict[str, pd.Series]:
    """The rows that keep their dialect under a stricter rule, by the name of that rule."""
    return {f"a dialect share of {_STRICT} or more": dialect.assign(shares, _STRICT).notna()}


def read_groups(table: Table, first: Names, intersections: Names) -> Groups:
    """The groups of a table. `first` names the two whose gap leads."""
    if "identity" in table.rows:
        return _identities(table, intersections)
    if "group" in table.rows:
        return Groups([exclusive(table, levels(table, "group"), first)])
    if "text" not in table.rows:
        raise HatelibError(
            f"{table.name} has neither a 'text' nor a 'group' column. Add one, or name it with "
            "--text-column or --group-column."
        )
    table.notes.append("Groups are dialects estimated from the words, not facts about authors.")
    shares = dialect.tag(table.rows["text"].map(decode))
    table.notes.extend(foreign_notes(shares))
    return Groups([exclusive(table, shares["dialect"], first)], strict=stricter(shares))
