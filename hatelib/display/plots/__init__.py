"""Figures that would take too many lines in a cell. Each returns a matplotlib figure.

For any other, use seaborn on the axes of `panels`, inside `with style():`.
"""

from hatelib.display.plots.charts import curves, intervals
from hatelib.display.plots.diagrams import gradient_diagram, xia_diagram
from hatelib.display.plots.grids import confusions, heatmap
from hatelib.display.plots.theme import colours, panels, preview
from hatelib.workspace.figures import style

__all__ = [
    "colours",
    "confusions",
    "curves",
    "gradient_diagram",
    "heatmap",
    "intervals",
    "panels",
    "preview",
    "style",
    "xia_diagram",
]
