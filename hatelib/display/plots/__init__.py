"""Figures that would take too many lines in a cell. Each returns a matplotlib figure.

For any other, use seaborn on the axes of `panels`, inside `with style():`.
"""

from hatelib.display.plots.charts import curves, frontier, intervals
from hatelib.display.plots.diagrams import gradient_diagram, xia_diagram
from hatelib.display.plots.grids import confusions, heatmap, token_strips
from hatelib.display.plots.theme import colours, panels, preview
from hatelib.workspace.figures import style

__all__ = [
    "colours",
    "confusions",
    "curves",
    "frontier",
    "gradient_diagram",
    "heatmap",
    "intervals",
    "panels",
    "preview",
    "style",
    "token_strips",
    "xia_diagram",
]
