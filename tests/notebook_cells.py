"""Taking what a notebook defines out of its cells, to test it without running the notebook."""

import ast
from pathlib import Path
from types import SimpleNamespace

import nbformat

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def code_cells(number):
    (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return [cell for cell in cells if "colab" not in cell.metadata.get("tags", [])]


def defined(number, *names, **variables):
    """A notebook's imports, and its definitions of these names, which see the `variables` too."""
    statements = [
        statement
        for cell in code_cells(number)
        for statement in ast.parse(cell.source).body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        or getattr(statement, "name", None) in names
        or (isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in names)
    ]
    exec(compile(ast.Module(statements, []), f"notebook {number}", "exec"), variables)
    return SimpleNamespace(**variables)
