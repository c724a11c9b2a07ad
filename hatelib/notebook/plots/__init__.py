"""Each function takes a table and returns a matplotlib figure."""

from hatelib.notebook.plots.charts import against_diagonal, bars, curves, frontier, intervals
from hatelib.notebook.plots.diagrams import gradient_diagram, xia_diagram
from hatelib.notebook.plots.grids import confusions, heatmap, token_strips, treemaps

__all__ = [
    "against_diagonal",
    "bars",
    "confusions",
    "curves",
    "frontier",
    "gradient_diagram",
    "heatmap",
    "intervals",
    "token_strips",
    "treemaps",
    "xia_diagram",
]
