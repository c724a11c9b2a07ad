"""Checking a student's answer against a solution's, and showing the solutions."""

import ast
import html
import math
import re
from collections.abc import Collection, Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display
from IPython.utils.capture import capture_output

from hatelib.display.names import words
from hatelib.display.prose import say
from hatelib.errors import HatelibError
from hatelib.workspace import project_root

# Under this name a kernel keeps the notebook's variables as they were before any exercise.
_BEFORE = "_before_the_exercises"
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}


def _typed(text: str) -> Any:
    """What a piece of text says: a number, yes or no, or else a name."""
    text = text.strip(" '\"").casefold()
    number = re.sub(r",|\s*(%|points?)$", "", text.replace("−", "-"))
    try:
        return float(number) / (100 if text.endswith("%") else 1)
    except ValueError:
        return _TRUTHS.get(text, text)


def _values(given: Any) -> list[Any]:
    """The plain values in an answer, in order, whatever holds them."""
    if isinstance(given, pd.DataFrame | pd.Series | Mapping) and "value" in given:
        return _values(given["value"])
    if isinstance(given, Mapping):
        return _values(list(given.values()))
    if isinstance(given, str):
        # A comma parts two values, unless it stands between the digits of one, as in 3,291.
        parts = re.split(r"(?<!\d),|,(?!\d{3}\b)| and ", given.strip("[]() "))
        return [_typed(part) for part in parts if part.strip()]
    if hasattr(given, "__array__"):
        cells = np.asarray(given).ravel().tolist()
        return [_typed(each) if isinstance(each, str) else each for each in cells]
    if isinstance(given, Iterable):
        return [value for each in given for value in _values(each)]
    return [given]


def _same(given: Any, answer: Any) -> bool:
    if isinstance(answer, str):
        return given in (answer, *(words(answer, kind).casefold() for kind in ("model", "method")))
    if not isinstance(given, int | float):
        return False
    if not isinstance(answer, float):  # A count, or yes or no.
        return bool(given == answer)
    if math.isnan(answer):
        return math.isnan(given)
    forms = [answer, 100 * answer] if abs(answer) <= 1 else [answer]
    return any(
        math.isclose(given, form, rel_tol=0.005, abs_tol=1e-9)
        or math.isclose(given, float(f"{form:.2g}"))
        for form in forms
    )


def is_right(given: Any, answer: Any) -> bool:
    """Whether two answers agree, in whatever form they are given.

    A count must be exact. Any other number may be rounded to two significant figures, and a
    fraction may be given as a percentage.

    >>> is_right(0.15, 0.14823), is_right("14.8%", 0.14823), is_right({"Adversary"}, ["adversary"])
    (True, True, True)
    >>> is_right(0, 0.00011), is_right([1, 2], [1, 2, 3])
    (False, False)
    """
    mine, theirs = _values(given), _values(answer)
    if len(mine) != len(theirs):
        return False
    if isinstance(given, Set):  # It has no order, so each value may stand anywhere.
        return all(any(_same(each, wanted) for each in mine) for wanted in theirs)
    return all(map(_same, mine, theirs))


def _wanted(answer: Any) -> str:
    """What kind of thing an answer is, without giving it away."""
    values = _values(answer)
    if isinstance(values[0], str):
        return "a name, or a list of names"
    if isinstance(values[0], bool):
        return "True or False"
    kind = "whole number" if isinstance(values[0], int) else "number"
    several = f"a list of {len(values)} {kind}s, in the order asked"
    wanted = several if len(values) > 1 else f"one {kind}"
    return wanted if kind == "whole number" else f"{wanted}, to two significant figures or more"


def _solve(path: Path) -> tuple[dict[str, Any], Any]:
    """Run a solution on a copy of the notebook's variables. Returns those, and what it showed."""
    variables = get_ipython().user_ns
    scope = {**variables, **variables.get(_BEFORE, {})}
    scope.pop("answer", None)
    with capture_output(stderr=False) as shown:
        exec(compile(path.read_bytes(), path, "exec"), scope)
    return scope, shown


def check(exercise: str, given: Any) -> None:
    """Compare an answer to an exercise, such as "02_1", with its solution's `answer`."""
    path = project_root() / "solutions" / f"{exercise}.py"
    if not path.is_file():
        raise HatelibError(f"There is no solutions/{path.name}. Copy the name from the exercise.")
    try:
        scope, _ = _solve(path)
    except NameError as error:
        raise HatelibError(
            f"The solution needs the notebook's `{error.name}`. Run all the cells above first."
        ) from None
    if "answer" not in scope:
        say("This exercise has no one right answer. Compare yours with the solution.")
    elif is_right(given, scope["answer"]):
        say("✓ **Right.**")
    else:
        say(f"✗ **Not yet.** The answer is {_wanted(scope['answer'])}.")


def folded(path: Path, output: str = "") -> str:
    """A solution as Markdown that unfolds on a click: its words, its code and any HTML `output`."""
    code = path.read_text(encoding="utf-8")
    tree = ast.parse(code)
    prose = ast.get_docstring(tree) or ""
    code = "\n".join(code.splitlines()[tree.body[0].end_lineno if prose else 0 :]).strip()
    return (
        f"<details class='solution'><summary>Solution {path.stem.partition('_')[2]}</summary>\n\n"
        f"<p>{html.escape(prose)}</p>\n\n````python\n{code}\n````\n\n{output}\n\n</details>"
    )


def _output(path: Path) -> str:
    """What a solution shows, as HTML."""
    try:
        _, shown = _solve(path)
    except Exception as error:  # A solution may need a column or a model that this run lacks.
        return f"<p><em>It does not run on this data ({type(error).__name__}).</em></p>"
    parts = [f"<pre>{html.escape(shown.stdout)}</pre>"] if shown.stdout else []
    for each in shown.outputs:
        if picture := each.data.get("image/png"):
            alt = html.escape(each.metadata.get("image/png", {}).get("alt", ""))
            parts.append(f'<img alt="{alt}" src="data:image/png;base64,{picture.strip()}">')
        elif table := each.data.get("text/html"):
            parts.append(table)
        elif sentence := each.data.get("text/markdown"):
            parts.append(f"<p>{sentence}</p>")
    # In Markdown a blank line would end the HTML, so line breaks are written as entities.
    return "<div class='shown'>" + "".join(parts).replace("\n", "&#10;") + "</div>"


def show_solutions(notebook: str, *, train: Collection[int] = ()) -> None:
    """Show a notebook's solutions, folded, each with its output. Those that `train` are not run.

    It also notes the notebook's variables, so that `check` works whatever names a student reuses.
    """
    variables = get_ipython().user_ns
    variables[_BEFORE] = {name: each for name, each in variables.items() if name != _BEFORE}
    for path in sorted((project_root() / "solutions").glob(f"{notebook}_*.py")):
        if path.stem in (f"{notebook}_{number}" for number in train):
            output = "<p><em>This one trains or runs a model, so run it yourself.</em></p>"
        else:
            output = _output(path)
        display(Markdown(folded(path, output)))
