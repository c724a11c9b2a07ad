"""Computed sentences, tables and source listings for notebooks."""

import inspect
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display

__all__ = ["examples", "percent", "pick", "points", "say", "show", "source", "wide"]


def say(text: str) -> None:
    """Show a computed paragraph. Emphasis works; HTML, links and maths stay as text."""
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace("](", "]\\(")
    display(Markdown(textwrap.dedent(escaped).replace("$", "\\$").strip()))


def source(*functions: Callable[..., Any]) -> None:
    """Show the code that really runs, rather than a copy that could drift from it."""
    listings = [textwrap.dedent(inspect.getsource(function)) for function in functions]
    display(Markdown("```python\n" + "\n\n".join(listings) + "```"))


def show(table: pd.DataFrame, *, index: bool = True) -> None:
    """Show a whole table, with long cells wrapped rather than cut."""
    with pd.option_context("display.max_colwidth", None):
        page = table.to_html(index=index, border=0, na_rep="", justify="left")
    left = re.sub(r"<(td|th)([ >])", r'<\1 style="text-align:left"\2', page)
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{left}</div>'))


def examples(table: pd.DataFrame, allowed: bool, n: int = 8) -> None:
    """Show some real texts after a warning, if the reader asked for them."""
    if not allowed:
        say("*Texts from the data are hidden. Set `show_examples = True` to read some.*")
        return
    say("**Content warning: the texts below may be hateful or abusive.**")
    show(table.sample(min(n, len(table)), random_state=0))


def pick(table: pd.DataFrame, /, **wanted: Any) -> pd.DataFrame:
    """The rows whose columns have these values. A list allows several, and sets their order."""
    for column, value in reversed(wanted.items()):
        allowed = list(value) if isinstance(value, list | tuple) else [value]
        table = table[table[column].isin(allowed)]
        rank = table[column].map({name: at for at, name in enumerate(allowed)})
        table = table.iloc[rank.to_numpy().argsort(kind="stable")]
    return table


def _one(rows: pd.DataFrame | pd.Series) -> pd.Series:
    if isinstance(rows, pd.Series):
        return rows
    if len(rows) != 1:
        raise LookupError(f"Expected one row and found {len(rows)}.")
    return rows.iloc[0]


def _format(row: pd.Series, sign: str, unit: str, between: str) -> str:
    if pd.isna(row["value"]):
        return "undefined"
    value, low, high = (
        f"{100 * row.get(key, float('nan')):{sign}.1f}" for key in ("value", "low", "high")
    )
    interval = "" if pd.isna(row.get("low")) else f" ({low}{between}{high})"
    return f"{value}{unit}{interval}".replace("-", "\N{MINUS SIGN}")


def percent(row: pd.DataFrame | pd.Series) -> str:
    """One row's value and interval, as in "12.0% (9.8 to 14.4)"."""
    return _format(_one(row), "", "%", " to ")


def points(row: pd.DataFrame | pd.Series) -> str:
    """One row's difference and interval, as in "+2.0 points (−0.5 to +4.4)"."""
    return _format(_one(row), "+", " points", " to ")


def wide(
    table: pd.DataFrame,
    rows: str | Sequence[str],
    columns: str | Sequence[str],
    *,
    signed: bool = False,
) -> pd.DataFrame:
    """Tidy results as a table of percentages, each with its interval, in the order given."""
    rows, columns = ([each] if isinstance(each, str) else list(each) for each in (rows, columns))
    cells = [_format(row, "+" * signed, "", ", ") for _, row in table.iterrows()]
    spread = table.assign(cell=cells).pivot(index=rows, columns=columns, values="cell")
    index, header = (table.set_index(each).index.unique() for each in (rows, columns))
    return spread.reindex(index=index, columns=header).fillna("")
