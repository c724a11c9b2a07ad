"""`make site`: the executed notebooks as linked pages that need no network and no scripts."""

import html
import re
from pathlib import Path

import nbformat
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from hatelib.errors import HatelibError
from hatelib.files import write_text

_MATHS = re.compile(r"`[^`]*`|\$\$(.+?)\$\$|\$([^$\n]+)\$", re.DOTALL)


def _body(path: Path) -> tuple[str, str]:
    """A notebook's title, and its cells as HTML with the equations in MathML."""
    notebook = nbformat.read(path, as_version=4)
    equations: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        if match[0].startswith("`"):
            return match[0]
        equations.append(convert(match[1] or match[2], display="block" if match[1] else "inline"))
        return f"EQUATION{len(equations) - 1}X"

    alts = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _MATHS.sub(set_aside, cell.source)
        images = [
            output for output in cell.get("outputs", []) if "image/png" in output.get("data", {})
        ]
        alts += [image.metadata.get("image/png", {}).get("alt", "A figure") for image in images]
    exporter = HTMLExporter(template_name="basic")
    exporter.log.setLevel("ERROR")
    body, remaining = exporter.from_notebook_node(notebook)[0], iter(alts)
    body = re.sub(
        r'<img alt="[^"]*"', lambda _: f'<img alt="{html.escape(next(remaining, ""))}"', body
    )
    body = re.sub(r"EQUATION(\d+)X", lambda match: equations[int(match[1])], body)
    body = re.sub(r'href="(\d\d_\w+)\.ipynb', r'href="\1.html', body)
    heading = re.search(r"^# (.+)", notebook.cells[0].source, re.MULTILINE)
    return heading[1] if heading else path.stem, body


def build_site(notebooks: Path, output: Path) -> None:
    """Write a page for each notebook in a folder. The first is also index.html."""
    pages = {path.stem: _body(path) for path in sorted(notebooks.glob("[0-9][0-9]_*.ipynb"))}
    if not pages:
        raise HatelibError(f"There are no executed notebooks in {notebooks}. Run `make all` first.")
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    style += HtmlFormatter().get_style_defs(".highlight")
    for at, (name, (title, body)) in enumerate(pages.items()):
        links = "".join(
            f'<a href="{other}.html"{" aria-current=page" * (other == name)}>'
            f"{html.escape(text)}</a>"
            for other, (text, _) in pages.items()
        )
        page = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{html.escape(title)}</title><style>{style}</style></head>"
            f"<body><nav>{links}</nav><main>{body}</main></body></html>\n"
        )
        for file in (name, "index")[: 1 + (at == 0)]:
            write_text(output / f"{file}.html", page)
