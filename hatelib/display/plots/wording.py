"""Putting words in place of code names, in whatever labels a figure."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

import pandas as pd
from matplotlib.figure import Figure

from hatelib.display.names import words

P = ParamSpec("P")
_FACETS = ("y", "hue", "row", "column")


def worded(
    draw: Callable[Concatenate[pd.DataFrame, P], Figure],
) -> Callable[Concatenate[pd.DataFrame, P], Figure]:
    """Have a chart label its rows, colours and panels in words. Each may be a list of columns."""

    @functools.wraps(draw)
    def with_words(table: pd.DataFrame, /, *args: P.args, **options: P.kwargs) -> Figure:
        shown = table.rename(
            index=lambda name: words(name, table.index.name),
            columns=lambda name: words(name, table.columns.name),
        )
        for facet in (each for each in _FACETS if options.get(each)):
            given: Any = options[facet]
            columns = [given] if isinstance(given, str) else given
            parts = [[words(value, column) for value in table[column]] for column in columns]
            shown[f"_{facet}"] = [", ".join(map(str, each)) for each in zip(*parts, strict=True)]
            options[facet] = f"_{facet}"
        return draw(shown, *args, **options)

    return with_words
