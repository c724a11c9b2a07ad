"""The look of a saved figure. It is here since matplotlib draws a part of it only on saving."""

import warnings
from contextlib import AbstractContextManager
from typing import IO, Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure

STYLE: Any = {
    **sns.axes_style("whitegrid"),
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "svg.fonttype": "none",  # The reader's own fonts then draw names in any script.
    "svg.hashsalt": "hatelib",
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "text.parse_math": False,  # A dollar sign in a user's label is a dollar sign.
}


def style() -> AbstractContextManager[None]:
    """Whatever is drawn inside `with style():` has the study's look."""
    return mpl.rc_context(STYLE)


def render(figure: Figure, file: IO[bytes], caption: str, kind: str = "png") -> None:
    """Write a PNG or an SVG, with a line above it that says what made it."""
    with style(), warnings.catch_warnings():
        note = figure.text(1, 1, caption, ha="right", va="bottom", fontsize=8, color="#666666")
        warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = {"Software": None} if kind == "png" else {"Date": None, "Creator": None}
        figure.savefig(file, format=kind, dpi=120, bbox_inches="tight", metadata=metadata)
    note.remove()
