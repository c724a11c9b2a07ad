"""Drawing the study's figures. figures.toml has each one's kind, layout, title and alt text."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hatelib.notebook import plots
from hatelib.notebook.workspace import Workspace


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
        figure = plot(table, **options)
        if saved is None:
            saved = table.reset_index() if table.index.name else table
        return self.workspace.figure(name, figure, saved, alt)
