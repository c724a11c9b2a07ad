"""Computed sentences, tables and source listings for notebooks."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display

from hatelib.metrics.tidy import percent, pick, points, wide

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
