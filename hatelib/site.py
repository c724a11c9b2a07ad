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
_STYLE = """
body { font: 17px/1.55 system-ui, sans-serif; color: #1c1c1c; max-width: 62rem; margin: 0 auto; padding: 1rem 1rem 4rem }
nav { display: flex; flex-wrap: wrap; gap: .1rem 1rem; font-size: 14px; padding-bottom: .7rem; border-bottom: 1px solid #ddd }
nav [aria-current] { font-weight: bold; color: inherit; text-decoration: none }
a { color: #0063a0 }
.prompt, .anchor-link { display: none }
pre { font-size: 13.5px; line-height: 1.4; overflow-x: auto; padding: .6rem .8rem; margin: 0 }
code { font-size: .88em }
.input_area .highlight, .output_markdown .highlight { background: #f6f6f6; border-radius: 4px; margin: .7rem 0 }
.output_markdown .highlight { background: #f1f6fb }
.output_subarea { overflow-x: auto; margin: .5rem 0 }
img { max-width: 100%; height: auto }
table { border-collapse: collapse; font-size: 13.5px; border: 0 }
td, th { padding: .2rem .6rem; border: 0; border-bottom: 1px solid #e4e4e4; vertical-align: top }
math[display=block] { margin: 1rem 0; overflow-x: auto }
blockquote { margin-left: 0; padding-left: 1rem; border-left: 3px solid #ccc }
"""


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
    style = _STYLE + HtmlFormatter().get_style_defs(".highlight")
    for at, (name, (title, body)) in enumerate(pages.items()):
        links = "".join(
            f'<a href="{other}.html"{" aria-current=page" * (other == name)}>{html.escape(text)}</a>'
            for other, (text, _) in pages.items()
        )
        page = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta name="viewport" content="width=device-width"><title>{html.escape(title)}</title>'
            f"<style>{style}</style></head><body><nav>{links}</nav><main>{body}</main></body></html>\n"
        )
        for file in (name, "index")[: 1 + (at == 0)]:
            write_text(output / f"{file}.html", page)
