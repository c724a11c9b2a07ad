"""Figures made of cells: confusion matrices, heat maps and shaded tokens."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from hatelib.display.names import words
from hatelib.display.plots.theme import panels, themed, wrapped


@themed
def confusions(matrices: Mapping[str, pd.DataFrame], *, title: str) -> Figure:
    """Confusion matrices side by side, each row shaded by its shares."""
    figure, grid = panels(title, 1, len(matrices), (3.6 * len(matrices), 3.7), sharey=True)
    for at, (axes, (name, counts)) in enumerate(zip(grid[0], matrices.items(), strict=True)):
        shares = counts.div(counts.sum(axis=1), axis=0)
        text = shares.map(lambda share: f"{share:.0%}\n") + counts.map(lambda n: f"{n:,}")
        sns.heatmap(
            shares,
            annot=text,
            fmt="",
            cmap="Greys",
            vmin=0,
            vmax=1.2,
            cbar=False,
            linewidths=1,
            ax=axes,
        )
        axes.set(
            title=words(name, "group"),
            xlabel="predicted class",
            ylabel="" if at else "labelled class",
        )
    return figure


@themed
def heatmap(shares: pd.DataFrame, *, title: str, label: str) -> Figure:
    """A table of fractions, shaded and written as percentages."""
    size = (4.5 + 0.95 * shares.shape[1], 2 + 0.3 * shares.shape[0])
    figure, grid = panels(title, 1, 1, size)
    named = (100 * shares).rename(
        index=lambda name: wrapped(words(name, shares.index.name)),
        columns=lambda name: wrapped(words(name, shares.columns.name), 12),
    )
    sns.heatmap(
        named,
        annot=True,
        fmt=".1f",
        cmap="cividis",
        linewidths=1,
        cbar_kws={"label": label},
        ax=grid[0, 0],
    )
    grid[0, 0].tick_params(rotation=0)
    grid[0, 0].set(xlabel="", ylabel="")
    return figure


@themed
def token_strips(table: pd.DataFrame, *, title: str) -> Figure:
    """For each `measure`, a row a `method`, with each `token` shaded by its `value`."""
    measures = list(table["measure"].unique())
    figure, grid = panels(title, len(measures), 1, (11, 0.6 + 2.2 * len(measures)))
    for axes, measure in zip(grid[:, 0], measures, strict=True):
        strips = dict(list(table[table["measure"] == measure].groupby("method", sort=False)))
        tokens = list(next(iter(strips.values()))["token"])
        values = pd.DataFrame(
            [strip["value"].to_numpy() for strip in strips.values()],
            [words(name, "method") for name in strips],
            tokens,
        )
        limit = max(float(np.abs(values.to_numpy()).max()), 1e-9)
        sns.heatmap(
            values, annot=len(tokens) <= 24, fmt=".2f", annot_kws={"size": 8}, cmap="PuOr_r",
            vmin=-limit, vmax=limit, cbar=False, linewidths=1, xticklabels=True, ax=axes,
        )  # fmt: skip
        axes.set_title(measure)
        axes.tick_params(axis="y", rotation=0)
        axes.tick_params(axis="x", rotation=0 if len(tokens) <= 16 else 60)
    return figure
