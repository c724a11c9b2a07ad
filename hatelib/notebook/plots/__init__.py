"""Each function takes a table and returns a matplotlib figure."""

from hatelib.notebook.plots.charts import bars, curves, intervals, scatter
from hatelib.notebook.plots.diagrams import gradient_diagram, xia_diagram
from hatelib.notebook.plots.grids import confusions, heatmap, token_strips, treemaps

__all__ = [
    "bars",
    "confusions",
    "curves",
    "gradient_diagram",
    "heatmap",
    "intervals",
    "scatter",
    "token_strips",
    "treemaps",
    "xia_diagram",
]
