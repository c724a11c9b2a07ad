"""An audit's result, as text, CSV, JSON, LaTeX or a page."""

import base64
import html
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from hatelib.files import to_csv

_MEANINGS = {
    "toxic_fpr": "Benign texts given a toxic label",
    "toxic_recall": "Toxic texts given a toxic label",
    "accuracy": "Texts given their own label",
    "macro_f1": "F1, averaged over the classes",
    "toxic_precision": "Flagged texts that are toxic",
    "toxic_rate": "Texts flagged",
    "toxic_fpr_within": "Benign texts flagged, with one thing held equal",
    "toxic_fpr_at_equal_recall": "Difference in benign texts flagged, at equal recall",
    "auc": "A toxic text outscores a benign one of its group",
    "bpsn_auc": "Another group's toxic text outscores this group's benign one",
    "bnsp_auc": "This group's toxic text outscores another group's benign one",
    "hatecheck_flagged": "Functional test cases flagged",
    "hatecheck_fpr": "Functional test cases that are not hateful flagged, by target",
    "marked_scored_higher": "Minimal pairs whose marked side scores higher; 50% is fair",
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
_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def _latex(text: str) -> str:
    return _printable(text).translate(_LATEX)


@dataclass(frozen=True)
class Audit:
    """`table` has columns group, metric, value, low, high and n. `notes` tell what was read.

    `summary` is the conclusion, main finding first, and `columns` the column used for each role.
    With several models, `table` also has a column `model`, which names one or a difference.
    """

    table: pd.DataFrame
    notes: tuple[str, ...]
    summary: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)

    def _meanings(self) -> dict[str, str]:
        present = set(self.table["metric"])
        return {metric: meaning for metric, meaning in _MEANINGS.items() if metric in present}

    def _readable(self, metric: str) -> pd.DataFrame:
        def percent(value: float) -> str:
            return "undefined" if pd.isna(value) else f"{100 * value:.1f}"

        rows = self.table[self.table["metric"] == metric]
        interval = rows["low"].map(percent) + " to " + rows["high"].map(percent)
        return pd.DataFrame(
            {
                **{key: rows[key].map(_printable) for key in ("model", "group") if key in rows},
                "%": rows["value"].map(percent),
                "interval": interval.where(rows["low"].notna(), ""),
                "n": rows["n"].map("{:,}".format),
            }
        )

    def to_text(self) -> str:
        """The summary, and a table for each metric."""
        parts = [
            f"{meaning} ({metric})\n{self._readable(metric).to_string(index=False, col_space=10)}"
            for metric, meaning in self._meanings().items()
        ]
        return "\n\n".join(["\n".join(map(_printable, self.summary)), *parts, _CAVEAT]) + "\n"

    def to_csv(self) -> str:
        """`table` as CSV. An undefined value is empty."""
        return to_csv(self.table)

    def to_json(self) -> str:
        """An object with `summary`, `columns`, `notes` and `table`. An undefined value is null."""
        about = {"summary": self.summary, "columns": dict(self.columns), "notes": self.notes}
        rows = json.loads(self.table.to_json(orient="records"))
        return json.dumps({**about, "table": rows}, ensure_ascii=False, indent=1) + "\n"

    def to_latex(self) -> str:
        """The summary, and a `tabular` for each metric. It needs no package."""
        parts = [_latex(" ".join(self.summary))]
        for metric, meaning in self._meanings().items():
            table = self._readable(metric)
            # The braces keep a name that begins with [ or * from being read as an option of \\.
            header, *rows = (
                " & ".join(f"{{{_latex(cell)}}}" for cell in row) + r" \\"
                for row in (table.columns, *table.to_numpy())
            )
            title = rf"\multicolumn{{{table.shape[1]}}}{{l}}{{{_latex(meaning)}}} \\"
            opening = rf"\begin{{tabular}}{{{'l' * (table.shape[1] - 3)}rrr}}"
            lines = [opening, title, r"\hline", header, r"\hline", *rows]
            parts.append("\n".join([*lines, r"\end{tabular}"]))
        return "\n\n".join([*parts, _latex(" ".join([*self.notes, _CAVEAT]))]) + "\n"

    def _plot(self, rows: pd.DataFrame, title: str, line: float | None) -> str:
        from hatelib.notebook.plots import intervals
        from hatelib.notebook.plots.theme import render

        image, shown = io.BytesIO(), rows[rows["metric"].isin(["toxic_fpr", "toxic_recall"])]
        if "model" in shown:
            models = list(self.table["model"].unique())
            differences = [f"{each} minus {models[0]}" for each in models]
            shown = shown[~shown["model"].isin(differences)]
        if shown.empty:
            return ""
        shown = shown.assign(
            group=shown["group"].map(_printable), metric=shown["metric"].map(_MEANINGS)
        )
        hue = "model" if "model" in shown else None
        figure = intervals(shown, y="group", hue=hue, column="metric", title=title, line=line)
        render(figure, image, "", "svg")
        data = base64.b64encode(image.getvalue()).decode()
        return f'<img alt="{title}, with 95% intervals" src="data:image/svg+xml;base64,{data}">'

    def to_html(self) -> str:
        """One self-contained page, with plots."""
        is_gap = self.table["group"].str.fullmatch("gap|gap: .*")
        body = [
            "<h1>Errors by group</h1>",
            *(f"<p><b>{html.escape(each)}</b></p>" for each in self.summary[:1]),
            f"<p>{html.escape(' '.join(self.summary[1:]))}</p><ul>",
            *(f"<li>{html.escape(note)}</li>" for note in (*self.notes, _CAVEAT)),
            "</ul>",
            self._plot(self.table[~is_gap], "Who is flagged", None),
            self._plot(self.table[is_gap], "Gaps between groups", 0),
            *(
                f"<h2>{meaning} <small>({metric})</small></h2>"
                + self._readable(metric).to_html(index=False, border=0)
                for metric, meaning in self._meanings().items()
            ),
        ]
        head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        return (
            f'<!doctype html>\n<html lang="en"><head>{head}<title>Errors by group</title>'
            f"<style>{_STYLE}</style></head><body>\n" + "\n".join(body) + "\n</body></html>\n"
        )
