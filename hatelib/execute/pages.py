"""The book's pages. In the project they are plain Markdown, and here they gain what Sphinx adds."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import nbformat
from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file

from hatelib.display.exercises import folded
from hatelib.execute.notebooks import read
from hatelib.files import write_text

_CITATION = re.compile(r"(\()?\[([^]]+)\]\(([^)]+)\)(?(1)\))")
_PUBLIC = re.compile(r"^\| `(hatelib[.\w]*)` \| (.*) \|$", re.MULTILINE)
# The book's parts, by the numbers of their chapters. A reader's own notebooks join the last.
_PARTS = {"Dialect": range(1, 6), "Culture": range(6, 9), "Beyond the papers": range(9, 100)}


def _cite(text: str, keys: Mapping[str, str]) -> str:
    """A link to a work that is in the bibliography becomes a link to its entry there."""

    def cited(link: re.Match[str]) -> str:
        if by_key := re.search(r"references\.bib#(\w+)", link[3]):
            return f"{link[2]} {{cite:p}}`{by_key[1]}`"
        return (
            f"{{cite:{'p' if link[1] else 't'}}}`{keys[link[3]]}`" if link[3] in keys else link[0]
        )

    return _CITATION.sub(cited, text)


def _is_template(code: str) -> bool:
    """Whether a cell only fills a sentence with numbers, so that its output says it all."""
    fills = re.search(r"\bsay\(", code) and re.search(r"""\bf["']""", code)
    return bool(fills) and not re.search(r"^(def|class) ", code, re.MULTILINE)


def _fold_input(cell: nbformat.NotebookNode) -> None:
    """Hide a cell's code behind a button, unless it is what the chapter teaches."""
    tags = cell.metadata.setdefault("tags", [])
    if "parameters" in tags:
        what = "settings"
    elif "setup" in tags:
        what = "set-up code"
    elif _is_template(cell.source):
        what = "code behind these numbers"
    else:
        return
    if "remove-input" not in tags:
        tags.append("hide-input")
        prompts = {f"code_prompt_{do}": f"{do.title()} the {what}" for do in ("show", "hide")}
        cell.metadata["mystnb"] = prompts


def _with_solutions(
    cells: list[nbformat.NotebookNode], paths: Sequence[Path]
) -> list[nbformat.NotebookNode]:
    """Put the solutions in place of the cell that shows them, or else last and with no output."""
    for at, cell in enumerate(cells):
        if cell.cell_type == "code" and cell.source.startswith("show_solutions("):
            shown = [each.get("data", {}).get("text/markdown") for each in cell.outputs]
            texts = list(filter(None, shown)) or list(map(folded, paths))
            return [*cells[:at], *map(new_markdown_cell, texts), *cells[at + 1 :]]
    return [*cells, *(new_markdown_cell(folded(each)) for each in paths)]


def _chapter(path: Path, front: Path, root: Path, keys: Mapping[str, str]) -> nbformat.NotebookNode:
    notebook = read(path)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "python3"}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            text = _cite(cell.source, keys).replace("](../docs/", "](docs/")
            text = text.replace("](../figures/", "](figures/")
            cell.source = text.replace(f"]({front.name}", "](index.ipynb")
        elif "injected-parameters" in cell.metadata.get("tags", []):
            cell.metadata["tags"].append("remove-cell")
        else:
            _fold_input(cell)
        # Sphinx leaves the links in an output as they are, so they must name the pages.
        for shown in (each.get("data", {}) for each in cell.get("outputs", [])):
            if "text/markdown" in shown:
                linked = re.sub(r"(\]\(\d\d_\w+)\.ipynb\)", r"\1.html)", shown["text/markdown"])
                shown["text/markdown"] = linked
        # MyST-NB takes a picture's alt text from its cell, and not from its output.
        pictures = [each.get("metadata", {}).get("image/png") for each in cell.get("outputs", [])]
        if alt := " ".join(each.get("alt", "") for each in pictures if each):
            cell.metadata.setdefault("mystnb", {})["image"] = {"alt": alt}
    solutions = sorted((root / "solutions").glob(f"{path.name[:2]}_*.py"))
    notebook.cells = _with_solutions(notebook.cells, solutions)
    return notebook


def _reference(api: str) -> str:
    """Some examples, and then the docstrings of the names that docs/api.md lists as public."""
    lines = [Path(__file__).with_name("reference.rst").read_text(encoding="utf-8")]
    for module, listed in _PUBLIC.findall(api):
        names = ", ".join(re.findall(r"`(\w+)`", listed))
        lines += [module, "-" * len(module), "", f".. automodule:: {module}"]
        lines += [f"   :members: {names}", "   :imported-members:", ""]
    return "\n".join(lines)


def _contents(parts: Mapping[str, Sequence[str]]) -> str:
    return "\n\n".join(
        "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *names, "```"])
        for caption, names in parts.items()
        if names
    )


def lay_out(notebooks: Sequence[Path], root: Path, source: Path) -> None:
    """Write the book's source: some executed notebooks, and the project's docs."""
    shutil.copytree(root / "docs", source / "docs")
    if (root / "figures").is_dir():  # Sphinx takes from it only what a page shows or links to.
        shutil.copytree(root / "figures", source / "figures")
    entries = parse_file(root / "docs" / "references.bib").entries
    keys = {entry.fields["url"]: key for key, entry in entries.items() if "url" in entry.fields}
    docs = sorted((source / "docs").glob("*.md"))
    for path in docs:
        text = _cite(path.read_text(encoding="utf-8"), keys).replace("](../notebooks/", "](../")
        write_text(path, text.replace(f"](../{notebooks[0].name}", "](../index.ipynb"))
    write_text(source / "bibliography.md", "# Bibliography\n\n```{bibliography}\n:all:\n```\n")
    write_text(source / "reference.rst", _reference((root / "docs/api.md").read_text("utf-8")))
    chapters = {
        part: [path.stem for path in notebooks[1:] if int(path.name[:2]) in numbers]
        for part, numbers in _PARTS.items()
    }
    contents = chapters | {
        "Manual": [f"docs/{path.stem}" for path in docs if path.stem != "glossary"],
        "Reference": ["docs/glossary", "bibliography", "reference"],
    }
    for path in notebooks:
        chapter = _chapter(path, notebooks[0], root, keys)
        if is_front := path == notebooks[0]:
            chapter.cells.append(new_markdown_cell(_contents(contents)))
        write_text(source / ("index.ipynb" if is_front else path.name), nbformat.writes(chapter))
