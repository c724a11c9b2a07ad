"""What the notebooks lean on: words for code names, and the methods that their cells spell out."""

import importlib.util
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from hatelib import debias
from hatelib.display.names import in_words
from hatelib.papers.your_method import same_on_a_toy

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
    ("number", "name", "old", "new"),
    [
        ("03", "Xia", 'name = "my_xia"', "rounds: int = 3"),
        ("04", "Beutel", "frozen - strength", "frozen + strength"),
        ("09", "Counterfactual", "= 0.7", "= 1.0"),
        ("09", "Counterfactual", "= 0.7", "= __import__('dataclasses').field(default_factory=int)"),
        pytest.param("03", "Xia", "epochs=3", "epochs=2", marks=pytest.mark.thorough),
        pytest.param("09", "Counterfactual", '"not toxic"', '"toxic"', marks=pytest.mark.thorough),
    ],
)
def test_an_edit_to_a_notebooks_method_is_noticed(tmp_path, number, name, old, new):
    mine = defined_in(number, f"My{name}", tmp_path, old, new)
    assert not same_on_a_toy(mine(), getattr(debias, name)())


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
