"""An audit's result, as text, CSV or a page."""

import base64
import html
import io
from dataclasses import dataclass

import pandas as pd

from hatelib.files import to_csv

_MEANINGS = {
    "toxic_fpr": "Benign texts given a toxic label",
    "toxic_recall": "Toxic texts given a toxic label",
    "accuracy": "Texts given their own label",
    "macro_f1": "F1, averaged over the classes",
    "toxic_precision": "Flagged texts that are toxic",
    "toxic_rate": "Texts flagged",
}
_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem}"
    "table{border-collapse:collapse}td,th{padding:.2rem .8rem;text-align:right;"
    "border-bottom:1px solid #ddd}td:first-child,th:first-child{text-align:left}img{max-width:100%}"
)
_CAVEAT = (
    "Intervals are 95%. n is a rate's denominator, and a rate with none is undefined. "
    "The labels are taken as true, so any bias in them goes unmeasured."
)


@dataclass(frozen=True)
class Audit:
    """`table` has columns group, metric, value, low, high and n. `notes` tell what was read."""

    table: pd.DataFrame
    notes: tuple[str, ...]

    def _readable(self, metric: str) -> pd.DataFrame:
        def percent(value: float) -> str:
            return "undefined" if pd.isna(value) else f"{100 * value:.1f}"

        rows = self.table[self.table["metric"] == metric]
        interval = rows["low"].map(percent) + " to " + rows["high"].map(percent)
        return pd.DataFrame(
            {
                "group": rows["group"].map(lambda name: "".join(filter(str.isprintable, name))),
                "%": rows["value"].map(percent),
                "interval": interval.where(rows["low"].notna(), ""),
                "n": rows["n"].map("{:,}".format),
            }
        )

    def to_text(self) -> str:
        """A table for each metric."""
        parts = [
            f"{meaning} ({metric})\n{self._readable(metric).to_string(index=False, col_space=10)}"
            for metric, meaning in _MEANINGS.items()
        ]
        return "\n\n".join([*parts, _CAVEAT]) + "\n"

    def to_csv(self) -> str:
        """`table` as CSV. An undefined value is empty."""
        return to_csv(self.table)

    def _plot(self, rows: pd.DataFrame, title: str, line: float | None) -> str:
        from hatelib.notebook.plots import intervals
        from hatelib.notebook.plots.theme import render

        if rows.empty:
            return ""
        png, shown = io.BytesIO(), rows[rows["metric"].isin(["toxic_fpr", "toxic_recall"])]
        render(intervals(shown, y="group", column="metric", title=title, line=line), png, "")
        data = base64.b64encode(png.getvalue()).decode()
        return f'<img alt="{title}, with 95% intervals" src="data:image/png;base64,{data}">'

    def to_html(self) -> str:
        """One self-contained page, with plots."""
        is_gap = self.table["group"].str.fullmatch("gap|gap: .*")
        body = [
            "<h1>Errors by group</h1><ul>",
            *(f"<li>{html.escape(note)}</li>" for note in (*self.notes, _CAVEAT)),
            "</ul>",
            self._plot(self.table[~is_gap], "Who is flagged", None),
            self._plot(self.table[is_gap], "Gaps between groups", 0),
            *(
                f"<h2>{meaning} <small>({metric})</small></h2>"
                + self._readable(metric).to_html(index=False, border=0)
                for metric, meaning in _MEANINGS.items()
            ),
        ]
        head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        return (
            f'<!doctype html>\n<html lang="en"><head>{head}<title>Errors by group</title>'
            f"<style>{_STYLE}</style></head><body>\n" + "\n".join(body) + "\n</body></html>\n"
        )
