"""Computed sentences and tables for notebooks."""

import html
import re
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display

from hatelib.display.names import in_words, words
from hatelib.metrics.tidy import percent, pick, points, wide
from hatelib.progress import inert, remark

__all__ = [
    "agrees",
    "examples",
    "gap_moved",
    "moved",
    "percent",
    "pick",
    "points",
    "say",
    "show",
    "wide",
    "words",
]


def say(text: str, *, learnt: bool = True, see: Mapping[str, str] | None = None) -> None:
    """Show a computed paragraph. Emphasis works; HTML, links and maths stay as text.

    A paragraph about models is left out unless they have all `learnt` something. `see` has
    links to end it with, from their words to their addresses.
    """
    if not learnt:
        text = "*No conclusion is drawn here, because one of the models has learnt nothing.*"
    paragraph = textwrap.dedent(inert(text)).strip()
    links = ", ".join(f"[{label}]({address})" for label, address in (see or {}).items())
    display(Markdown(f"{paragraph} (See {links}.)" if links else paragraph))


def moved(change: pd.Series) -> str:
    """A verb for a change with a paired interval."""
    if change["low"] <= 0 <= change["high"]:
        return "does not clearly change"
    return "lowers" if change["value"] < 0 else "raises"


def gap_moved(before: float, change: pd.Series) -> str:
    """A verb for what a change does to a gap. A gap that changes sign has not been closed.

    >>> fall = pd.Series({"value": -0.03, "low": -0.04, "high": -0.02})
    >>> [gap_moved(before, fall) for before in (0.05, 0.01, -0.002)]
    ['narrows', 'reverses', 'widens']
    """
    if change["low"] <= 0 <= change["high"]:
        return "does not clearly change"
    after = before + change["value"]
    if before * after < 0:
        return "reverses"
    return "narrows" if abs(after) < abs(before) else "widens"


def show(table: pd.DataFrame, caption: str = "", *, index: bool | None = None) -> None:
    """Show a whole table, in words. Rows that are only numbered are shown without their numbers."""
    if index is None:
        index = any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)
    with pd.option_context("display.max_colwidth", None):
        page = in_words(table).to_html(index=index, border=0, na_rep="", justify="left")
    left = re.sub(r"<(td|th)([ >])", r'<\1 style="text-align:left"\2', page)
    if caption := " ".join(filter(None, [caption, table.attrs.get("unit")])):
        left = f"<p><em>{html.escape(caption)}</em></p>{left}"
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{left}</div>'))


def agrees(ours: Any, library: Any, within: float = 1e-4) -> None:
    """Say whether what a notebook worked out is what hatelib does.

    A reader may have edited the cell, so a difference is a warning, which `make` repeats. The
    tests fail on a notebook of ours that shows it.
    """
    if np.shape(ours) == np.shape(library) and np.allclose(ours, library, atol=within):
        say("✓ hatelib gives the same.")
    else:
        remark(
            "**✗ hatelib gives something else.** That is to be expected if you have edited a cell "
            "above. The results below come from hatelib's code."
        )


def examples(table: pd.DataFrame, allowed: bool, n: int = 8) -> None:
    """Show some real texts after a warning, if the reader asked for them."""
    if not allowed:
        say("*Texts from the data are hidden. Set `show_examples = True` to read some.*")
        return
    say("**Content warning: the texts below may be hateful or abusive.**")
    show(table.sample(n, random_state=0) if len(table) > n else table)
