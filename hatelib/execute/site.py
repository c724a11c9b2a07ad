"""`make site`: the executed notebooks and the docs as a book that needs no network."""

import dataclasses
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils
from sphinx.util.inspect import object_description

from hatelib.errors import HatelibError
from hatelib.execute import pages
from hatelib.execute.notebooks import read
from hatelib.workspace import Workspace

_LONGEST_DEFAULT = 60
_SETTINGS = {
    "project": "hatelib",
    "author": "the hatelib contributors",
    "extensions": ["myst_nb", "sphinx.ext.autodoc", "sphinxcontrib.bibtex", __name__],
    "default_role": "py:obj",  # A name in backquotes links to its entry, if it has one.
    "python_use_unqualified_type_names": True,
    "python_maximum_signature_line_length": 80,
    "myst_enable_extensions": ["dollarmath"],
    "smartquotes_action": "qe",  # Not dashes, or --option would lose a hyphen.
    "myst_heading_anchors": 3,
    "myst_update_mathjax": False,
    "nb_execution_mode": "off",
    "bibtex_bibfiles": ["docs/references.bib"],
    "bibtex_reference_style": "author_year",
    "bibtex_default_style": "plain",
    "autodoc_member_order": "bysource",
    "autodoc_typehints": "signature",
    "autodoc_preserve_defaults": True,
    "autodoc_default_options": {"no-value": True},
    "html_title": "Fairness in hate speech detection",
    "html_theme": "sphinx_book_theme",
    "html_theme_options": {
        "home_page_in_toc": True,
        "use_download_button": False,
        "navbar_persistent": [],
    },
    "html_context": {"default_mode": "light"},
    "html_math_renderer": "mathml",
    "html_static_path": [str(Path(__file__).with_name("site.css"))],
    "html_css_files": ["site.css"],
    "html_copy_source": False,
    "html_show_copyright": False,
}


def _write_maths(translator: Any, node: nodes.Element) -> None:
    block = isinstance(node, nodes.math_block)
    maths = convert(node.astext(), display="block" if block else "inline")
    translator.body.append(f'<div class="equation">{maths}</div>' if block else maths)
    raise nodes.SkipNode


def _short_signature(
    app: Sphinx, kind: str, name: str, documented: Any, options: Any, signature: str, returns: str
) -> tuple[str, str] | None:
    """Write "..." for a dataclass's default that would fill lines, such as a table of rules."""
    if not signature or not dataclasses.is_dataclass(documented):
        return None
    for field in dataclasses.fields(documented):
        if len(default := object_description(field.default)) > _LONGEST_DEFAULT:
            signature = signature.replace(default, "...")
    return signature.replace("<factory>", "..."), returns


def setup(app: Sphinx) -> None:
    """As a Sphinx extension: short signatures, and MathML, which a browser draws by itself."""
    app.connect("autodoc-process-signature", _short_signature)
    app.add_html_math_renderer("mathml", (_write_maths, None), (_write_maths, None))


def _check(path: Path, workspace: Workspace) -> None:
    """Refuse a notebook whose outputs are not from a whole run under the workspace's profile."""
    outputs = [output for cell in read(path).cells for output in cell.get("outputs", [])]
    shown = "".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    profiles = set(re.findall(r"profile: [^·]+· data: ", shown))
    failed = any(each.output_type == "error" and each.ename != "NothingMore" for each in outputs)
    if others := {each for each in profiles if not workspace.caption.startswith(each)}:
        fault = f"was run with {min(others).removesuffix(' · data: ')}, unlike the site"
    elif failed:
        fault = "was saved with an error in it"
    else:
        return
    remedy = "make restore" if workspace.name == "standard" else workspace.command("all")
    raise HatelibError(f"{path.name} {fault}. `{remedy}` mends that.")


def build_site(workspace: Workspace, output: Path) -> None:
    """Write the book of a workspace's notebooks. The first of them is its front page."""
    notebooks = sorted(workspace.notebooks.glob("[0-9][0-9]_*.ipynb"))
    if not (notebooks := [path for path in notebooks if "-Copy" not in path.name]):
        raise HatelibError(
            f"There are no executed notebooks in {workspace.notebooks}. Run "
            f"`{workspace.command('all')}` first."
        )
    for path in notebooks:
        _check(path, workspace)
    with tempfile.TemporaryDirectory() as scratch, patch_docutils(), docutils_namespace():
        source, built = Path(scratch) / "source", Path(scratch) / "html"
        pages.lay_out(notebooks, workspace.root, source)
        # A run on other data leaves some notebooks out, and links to them become plain text.
        settings = _SETTINGS | {"suppress_warnings": ["myst.xref_missing"]}
        Sphinx(
            source, None, built, Path(scratch) / "trees", "html", settings, None, sys.stderr
        ).build()
        shutil.copyfile(built / "index.html", built / f"{notebooks[0].stem}.html")
        shutil.rmtree(output, ignore_errors=True)
        shutil.copytree(built, output)
