"""The book's pages. In the project they are plain Markdown, and here they gain what Sphinx adds."""

import ast
import html
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import nbformat
from pybtex.database import parse_file

from hatelib.files import write_text
from hatelib.workflow.notebooks import read

_CITATION = re.compile(r"(\()?\[([^]]+)\]\(([^)]+)\)(?(1)\))")
_PUBLIC = re.compile(r"^\| `(hatelib[.\w]*)` \| (.*) \|$", re.MULTILINE)


def _cite(text: str, keys: Mapping[str, str]) -> str:
    """A link to a work that is in the bibliography becomes a link to its entry there."""

    def cited(link: re.Match[str]) -> str:
        if by_key := re.search(r"references\.bib#(\w+)", link[3]):
            return f"{link[2]} {{cite:p}}`{by_key[1]}`"
        return (
            f"{{cite:{'p' if link[1] else 't'}}}`{keys[link[3]]}`" if link[3] in keys else link[0]
        )

    return _CITATION.sub(cited, text)


def _solution(path: Path) -> str:
    """A solution, folded: its docstring as prose, and then its code."""
    code = path.read_text(encoding="utf-8")
    tree = ast.parse(code)
    words = ast.get_docstring(tree) or ""
    code = "\n".join(code.splitlines()[tree.body[0].end_lineno if words else 0 :]).strip()
    return (
        f"<details class='solution'><summary>Solution {path.stem.partition('_')[2]}</summary>\n\n"
        f"<p>{html.escape(words)}</p>\n\n````python\n{code}\n````\n\n</details>"
    )


def _chapter(path: Path, front: Path, root: Path, keys: Mapping[str, str]) -> nbformat.NotebookNode:
    notebook = read(path)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "python3"}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            text = _cite(cell.source, keys).replace("](../docs/", "](docs/")
            cell.source = text.replace(f"]({front.name}", "](index.ipynb")
        elif "injected-parameters" in tags:
            tags.append("remove-cell")
        elif {"parameters", "setup"} & set(tags) and "remove-input" not in tags:
            tags.append("hide-input")
            what = "settings" if "parameters" in tags else "set-up code"
            prompts = {f"code_prompt_{do}": f"{do.title()} the {what}" for do in ("show", "hide")}
            cell.metadata["mystnb"] = prompts
        # MyST-NB takes a picture's alt text from its cell, and not from its output.
        pictures = [each.get("metadata", {}).get("image/png") for each in cell.get("outputs", [])]
        if alt := " ".join(each.get("alt", "") for each in pictures if each):
            cell.metadata.setdefault("mystnb", {})["image"] = {"alt": alt}
    solutions = sorted((root / "solutions").glob(f"{path.name[:2]}_*.py"))
    notebook.cells += [nbformat.v4.new_markdown_cell(_solution(each)) for each in solutions]
    return notebook


def _glossary(text: str) -> str:
    introduction, *entries = re.split(r"^- \*\*(.+?)\.\*\* ", text, flags=re.MULTILINE)
    pairs = zip(entries[::2], entries[1::2], strict=True)
    terms = "\n\n".join(f"{term}\n  {' '.join(meaning.split())}" for term, meaning in pairs)
    return f"{introduction}```{{glossary}}\n{terms}\n```\n"


def _reference(api: str) -> str:
    """The docstrings of the names that docs/api.md lists as public."""
    lines = ["API reference", "=" * 13, ""]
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
    entries = parse_file(root / "docs" / "references.bib").entries
    keys = {entry.fields["url"]: key for key, entry in entries.items() if "url" in entry.fields}
    docs = sorted((source / "docs").glob("*.md"))
    for path in docs:
        text = _cite(path.read_text(encoding="utf-8"), keys).replace("](../notebooks/", "](../")
        for linked in re.findall(r"\]\(\.\./(figures/[^)]+)\)", text):
            write_text(source / linked, (root / linked).read_text(encoding="utf-8"))
        write_text(path, _glossary(text) if path.stem == "glossary" else text)
    write_text(source / "bibliography.md", "# Bibliography\n\n```{bibliography}\n:all:\n```\n")
    write_text(source / "reference.rst", _reference((root / "docs/api.md").read_text("utf-8")))
    contents = {
        "Notebooks": [path.stem for path in notebooks[1:]],
        "Manual": [f"docs/{path.stem}" for path in docs if path.stem != "glossary"],
        "Reference": ["docs/glossary", "bibliography", "reference"],
    }
    for path in notebooks:
        chapter = _chapter(path, notebooks[0], root, keys)
        if is_front := path == notebooks[0]:
            chapter.cells.append(nbformat.v4.new_markdown_cell(_contents(contents)))
        write_text(source / ("index.ipynb" if is_front else path.name), nbformat.writes(chapter))
