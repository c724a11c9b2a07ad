"""What the notebooks lean on: words for code names, and classes that repeat hatelib's."""

import importlib.util
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from hatelib import debias
from hatelib.notebook.names import in_words
from hatelib.notebook.twins import unless_edited

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def defined_in(number, name, folder, old="", new=""):
    """A notebook's class, from its imports and definitions, with one edit."""
    cells = nbformat.read(next(NOTEBOOKS.glob(f"{number}_*")), 4).cells
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    imports = sources[1].partition("workspace = ")[0]
    code = "\n".join([imports, *(s for s in sources if s.startswith(("def ", "class ", "@data")))])
    assert old in code
    (path := folder / "cells.py").write_text(code.replace(old, new, 1))
    spec = importlib.util.spec_from_file_location("cells", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return getattr(module, name)


@pytest.mark.parametrize(
    ("number", "name", "old", "new", "same"),
    [
        ("03", "Xia", "", "", True),
        ("03", "Xia", "    confusion = ", "    # A comment.\n    confusion  =  ", True),
        ("03", "Xia", "- target * logits", "+ target * logits", False),
        ("03", "Xia", "- 0.02", "- 0.03", False),
        ("03", "Xia", "epochs=3", "epochs=2", False),
        ("03", "Xia", "class Xia(Steps):", "class Xia(Steps):\n    alpha: float = 0.5", False),
        ("03", "Xia", "class Xia(Steps):", "class Xia(Steps):\n    def start(self): pass", False),
        ("04", "Beutel", "", "", True),
        ("04", "Beutel", "frozen - strength", "frozen + strength", False),
        ("04", "Beutel", "ops.stop_gradient", "ops.abs", False),
        ("04", "Beutel", "def negate_g", "task_loss = adversary_loss\ndef negate_g", False),
        ("09", "Counterfactual", "", "", True),
        ("09", "Counterfactual", '"not toxic"', '"toxic"', False),
        ("09", "Counterfactual", "= 0.7", "= 1.0", False),
    ],
)
def test_a_notebooks_class_is_hatelibs_until_it_is_edited(tmp_path, number, name, old, new, same):
    mine = defined_in(number, name, tmp_path, old, new)
    assert unless_edited(mine) is (getattr(debias, name) if same else mine)


def test_codes_become_words_and_a_users_text_does_not():
    table = pd.DataFrame(
        {"method": ["xia_last"], "label": ["all"], "text": ["toxic_fpr"], "toxic_fpr": [True]},
        pd.Index(["matched"], name="sampling"),
    )
    assert in_words(table).reset_index().iloc[0].to_dict() == {
        "Training set": "Case 2",
        "Method": "Xia, last round",
        "Label": "all",
        "Text": "toxic_fpr",
        "Harmless texts flagged": "yes",
    }
