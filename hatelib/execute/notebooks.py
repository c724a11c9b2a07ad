"""The project's notebooks, and what each says of itself. docs/api.md describes the metadata."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import nbformat

from hatelib.errors import HatelibError
from hatelib.progress import notice

STUDIES = ("dialect", "culture", "both")


@dataclass(frozen=True)
class Notebook:
    """`defaults` are those of its parameters cell. The rest is from its `hatelib` metadata."""

    path: Path
    defaults: dict[str, Any]
    study: str
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    last: bool = False
    models: tuple[str, ...] = ()
    heavy: bool = False
    runs: str = "0"

    @property
    def number(self) -> str:
        """The two digits that begin its name."""
        return self.path.name[:2]


def read(path: Path) -> Any:
    """A notebook's contents."""
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise HatelibError(
            f"notebooks/{path.name} is not a valid notebook. Mend it, or run `make restore`."
        ) from None


def literal(text: str) -> Any:
    """The Python value that a text spells, or else the text."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _defaults(contents: Any, name: str) -> dict[str, Any]:
    cells = [cell for cell in contents.cells if "parameters" in cell.metadata.get("tags", [])]
    try:
        tree = ast.parse("\n".join(cell.source for cell in cells))
    except SyntaxError as error:
        raise HatelibError(f"The parameters cell of {name} is not Python: {error}.") from None
    assignments = [node for node in tree.body if isinstance(node, ast.Assign)]
    return {ast.unparse(node.targets[0]): literal(ast.unparse(node.value)) for node in assignments}


def _describe(path: Path) -> Notebook:
    contents = read(path)
    defaults, said = _defaults(contents, path.name), contents.metadata.get("hatelib", {})
    known = [field.name for field in fields(Notebook)][2:]
    if not isinstance(said, dict):
        raise HatelibError(f"The hatelib metadata of {path.name} must be a JSON object.")
    for key in sorted(set(said) - set(known)):
        notice(f"`{key}` in the metadata of {path.name} has no effect. Use {', '.join(known)}.")
        del said[key]
    about: dict[str, Any] = {
        "study": "culture" if "culture_data" in defaults else "dialect",
        **said,
    }
    if about["study"] not in STUDIES:
        raise HatelibError(f"The study of {path.name} must be one of {', '.join(STUDIES)}.")
    for key in ("needs", "after", "models"):
        listed = about.get(key, [])
        names = map(str, listed if isinstance(listed, list) else [listed])
        about[key] = tuple(each if key == "models" else each.zfill(2)[:2] for each in names)
    return Notebook(path, defaults, **about)


def find_notebooks(root: Path) -> dict[str, Notebook]:
    """Every notebooks/NN_name.ipynb, by its number. JupyterLab's "-Copy1" files are left out."""
    found: dict[str, Notebook] = {}
    for path in sorted((root / "notebooks").glob("[0-9][0-9]_*.ipynb")):
        if "-Copy" in path.name:
            continue
        if twin := found.get(path.name[:2]):
            raise HatelibError(
                f"{twin.path.name} and {path.name} have the same number. Give one another."
            )
        found[path.name[:2]] = _describe(path)
    try:
        TopologicalSorter({n: (*each.needs, *each.after) for n, each in found.items()}).prepare()
    except CycleError as error:
        raise HatelibError(
            f"The notebooks {', '.join(error.args[1][1:])} wait for each other. Correct `needs` "
            "in their metadata."
        ) from None
    return found


def resolve(name: str, notebooks: Mapping[str, Notebook]) -> str:
    """The number of a notebook that is given by its number or its name."""
    for number, notebook in notebooks.items():
        if Path(name).stem in (number, notebook.path.stem):
            return number
    names = ", ".join(each.path.stem for each in notebooks.values())
    raise HatelibError(f"There is no notebook {name!r}. Choose from {names}.")


def with_upstream(numbers: Iterable[str], notebooks: Mapping[str, Notebook]) -> set[str]:
    """Some notebooks, and all that they need."""
    found = set(numbers)
    for number in list(found):
        needs = notebooks[number].needs
        if missing := set(needs) - set(notebooks):
            raise HatelibError(
                f"{notebooks[number].path.name} needs notebook {min(missing)}, which is missing. "
                "`make restore` puts it back."
            )
        found |= with_upstream(needs, notebooks)
    return found
