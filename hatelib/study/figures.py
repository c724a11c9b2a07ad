"""Drawing the study's figures. figures.toml has each one's kind, layout, title and alt text."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hatelib.notebook import plots
from hatelib.notebook.names import words
from hatelib.notebook.workspace import Workspace

_FACETS = ("y", "hue", "row", "column")


def _readable(table: Any, options: dict[str, Any]) -> Any:
    """Put words in the columns that label a figure. A facet may be a list of columns."""
    if not isinstance(table, pd.DataFrame):
        return table
    shown = table.rename(
        index=lambda name: words(name, table.index.name),
        columns=lambda name: words(name, table.columns.name),
    )
    for facet in (each for each in _FACETS if options.get(each)):
        columns = [options[facet]] if isinstance(options[facet], str) else options[facet]
        parts = [[words(value, column) for value in table[column]] for column in columns]
        shown[f"_{facet}"] = [", ".join(map(str, each)) for each in zip(*parts, strict=True)]
        options[facet] = f"_{facet}"
    return shown


@dataclass(frozen=True)
class Figures:
    """Call it to show a figure, and save it in a workspace beside its table."""

    workspace: Workspace

    def __call__(self, name: str, table: Any = None, saved: Any = None, **changes: Any) -> None:
        """Draw `table` as the figure `name`, with any `changes` to its options.

        `saved` is the table to save, if that is another.
        """
        catalogue = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
        options = catalogue[name] | changes
        plot, alt = getattr(plots, options.pop("plot")), options.pop("alt")
        if table is None:
            return self.workspace.figure(name, plot(**options), None, alt)
        figure = plot(_readable(table, options), **options)
        if saved is None:
            saved = table.reset_index() if table.index.name else table
        return self.workspace.figure(name, figure, saved, alt)
