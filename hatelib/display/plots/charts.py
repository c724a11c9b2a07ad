"""Charts of tidy tables that have a `value` column, and perhaps `low` and `high`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hatelib.display.plots.theme import GREY, MARKERS, colours, panels, themed, wrapped
from hatelib.display.plots.wording import worded


def _levels(table: pd.DataFrame, column: str | None) -> list[Any]:
    return list(table[column].unique()) if column else [None]


def _where(table: pd.DataFrame, column: str | None, level: Any) -> pd.DataFrame:
    return table[table[column] == level] if column else table


def _series(
    table: pd.DataFrame, whole: pd.DataFrame, hue: str | None
) -> Iterator[tuple[int, pd.DataFrame, dict[str, Any]]]:
    """Each hue's rows, with the colour, marker and label that it has in every panel."""
    palette = colours(_levels(whole, hue)) if hue else {None: GREY}
    for at, (level, colour) in enumerate(palette.items()):
        rows = _where(table, hue, level)
        if len(rows):
            label = wrapped(level) if hue else None
            yield at, rows, {"color": colour, "marker": MARKERS[at % len(MARKERS)], "label": label}


def _errors(rows: pd.DataFrame, prefix: str = "") -> np.ndarray | None:
    if f"{prefix}low" not in rows:
        return None
    value, low, high = (rows[prefix + name].to_numpy(float) for name in ("value", "low", "high"))
    return np.asarray(np.clip([value - low, high - value], 0, None))


def _legend(figure: Figure) -> None:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = len(entries) if sum(map(len, entries)) < 8 * figure.get_figwidth() else 3
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def _as_percent(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):g}".replace("-", "−"))


@themed
@worded
def intervals(
    table: pd.DataFrame,
    *,
    y: str,
    title: str,
    hue: str | None = None,
    column: str | None = None,
    row: str | None = None,
    xlabel: str = "% (95% interval)",
    line: float | None = None,
    one_scale: bool = False,
    height: float = 1,
) -> Figure:
    """A dot and its interval for each `y` and `hue`, in panels by `column` and `row`."""
    columns, rows, hues = (_levels(table, each) for each in (column, row, hue))
    heights = [_where(table, row, level)[y].nunique() + 0.5 for level in rows]
    size = (min(11, 4 + 2.3 * len(columns)), 1.5 + sum(heights) * (0.17 + 0.1 * len(hues)) * height)
    figure, grid = panels(
        title,
        len(rows),
        len(columns),
        size,
        sharex=one_scale or "col",
        sharey="row",
        height_ratios=heights,
    )
    for down, across in np.ndindex(grid.shape):
        axes, band = grid[down, across], _where(table, row, rows[down])
        places = {name: at for at, name in enumerate(_levels(band, y))}
        for at, points, style in _series(_where(band, column, columns[across]), table, hue):
            offset = (at - (len(hues) - 1) / 2) * min(0.25, 0.7 / len(hues))
            axes.errorbar(
                points["value"],
                points[y].map(places) + offset,
                xerr=_errors(points),
                ls="",
                ms=4.5,
                **style,
            )
        if line is not None:
            axes.axvline(line, color="black", linewidth=0.8, zorder=1)
        axes.set_yticks(range(len(places)), [wrapped(name, 45) for name in places])
        axes.set_ylim(len(places) - 0.5, -0.5)
        axes.grid(axis="y", visible=False)
        for stripe in range(0, len(places), 2):
            axes.axhspan(stripe - 0.5, stripe + 0.5, color="#f5f5f5", zorder=0)
        _as_percent(axes.xaxis)
        axes.set_title(wrapped(columns[across], 26) if column and down == 0 else "")
        axes.set_ylabel(wrapped(rows[down], 14) if row and across == 0 else "", fontweight="bold")
        axes.set_xlabel(xlabel if down == len(rows) - 1 else "")
    figure.align_ylabels()
    _legend(figure)
    return figure


@themed
@worded
def curves(
    table: pd.DataFrame,
    *,
    x: str,
    title: str,
    hue: str | None = None,
    column: str | None = None,
    xlabel: str = "",
    ylabel: str = "%",
    log: bool = False,
    mark: float | None = None,
    percent: bool = True,
    diagonal: bool = False,
) -> Figure:
    """A line along `x` for each `hue`, with its interval as a band, in panels by `column`."""
    columns = _levels(table, column)
    figure, grid = panels(title, 1, len(columns), (min(11, 5 + 2.5 * len(columns)), 3.7))
    for axes, level in zip(grid[0], columns, strict=True):
        for _, points, style in _series(_where(table, column, level), table, hue):
            points = points.sort_values(x, kind="stable")
            axes.plot(
                points[x], points["value"], ms=4, markevery=max(1, len(points) // 14), **style
            )
            if "low" in points:
                axes.fill_between(
                    points[x], points["low"], points["high"], color=style["color"], alpha=0.15, lw=0
                )
        if mark is not None:
            axes.axvline(mark, color="black", linestyle=":", linewidth=1)
        if diagonal:
            axes.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1, zorder=1)
            _as_percent(axes.xaxis)
        if log:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
            axes.xaxis.set_minor_formatter(lambda *_: "")
        elif pd.api.types.is_integer_dtype(table[x]):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if percent:
            _as_percent(axes.yaxis)
        axes.set(
            title=wrapped(level, 36) if column else "", xlabel=xlabel or wrapped(x), ylabel=ylabel
        )
    _legend(figure)
    return figure


@themed
@worded
def frontier(
    table: pd.DataFrame, *, hue: str, title: str, xlabel: str, ylabel: str, line: str
) -> Figure:
    """A labelled point at (`x_value`, `value`) for each `hue`. The rows of `line` are a curve."""
    figure, grid = panels(title, 1, 1, (8.5, 5))
    axes, curve = grid[0, 0], table[table[hue] == line]
    points = table[table[hue] != line].sort_values("value")
    axes.plot(curve["x_value"], curve["value"], color="black", ls="--", lw=1, label=line)
    # Labels stand in a column, in the points' own order, so that none can cover another.
    heights = np.linspace(0.05, 0.95, len(points))
    for height, (name, colour) in zip(heights, colours(points[hue]).items(), strict=True):
        point = points[points[hue] == name]
        place = point["x_value"].item(), point["value"].item()
        axes.errorbar(*place, xerr=_errors(point, "x_"), color=colour, alpha=0.35, lw=1.5)
        axes.plot(*place, "o", color=colour, ms=7)
        leader = {"arrowstyle": "-", "color": colour, "lw": 0.6, "ls": ":", "relpos": (0, 0.5)}
        axes.annotate(
            name, place, (1.03, height), textcoords="axes fraction", va="center", arrowprops=leader
        )
    axes.set(xlabel=xlabel, ylabel=ylabel)
    _as_percent(axes.xaxis)
    _as_percent(axes.yaxis)
    axes.legend(loc="upper left")
    return figure
