"""Checking a student's answer against a solution's, and showing the solutions."""

import ast
import hashlib
import html
import json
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
_NUMBER = r"(?<![\w.])([-+]?(?:\d{1,3}(?:,\d{3})+(?![\d.])|\d*\.?\d+(?:e[-+]?\d+)?)) ?(%?)"
_INTERVAL = r"([\d%]|points|pp) \([^()]*\)"  # As in "14.8% (12.5 to 17.3)".
_NOT_RUN = "<p><em>This one trains or runs a model, so run it yourself.</em></p>"
Key = dict[str, Any]


def _typed(text: str) -> list[Any]:
    """What a piece of text says: some numbers, or else names and yes or no."""
    text = re.sub(_INTERVAL, r"\1", text.casefold().replace("−", "-"))
    if numbers := re.findall(_NUMBER, text):
        return [float(each.replace(",", "")) / (100 if unit else 1) for each, unit in numbers]
    names = (each.strip(" '\"[](){}") for each in re.split(",| and ", text))
    return [_TRUTHS.get(name, name) for name in names if name]


def _values(given: Any) -> list[Any]:
    """The plain values in an answer, in order, whatever holds them."""
    if isinstance(given, pd.DataFrame | pd.Series | Mapping) and "value" in given:
        return _values(given["value"])
    if isinstance(given, str):
        return _typed(given)
    if isinstance(given, Mapping):
        given = given.values()
    elif hasattr(given, "__array__"):
        given = np.asarray(given).ravel().tolist()
    return [v for each in given for v in _values(each)] if isinstance(given, Iterable) else [given]


def _digest(value: Any, *, exact: bool) -> str:
    """A value as it is, or to three figures, in a form that does not show it."""
    if isinstance(value, int | float):
        value = format(round(value, 9) + 0.0, ".12g" if exact else ".3g")
    return hashlib.sha256(f"{exact} {value}".encode()).hexdigest()[:10]


def _accepted(value: Any) -> set[str]:
    """The digest of every form in which a value may be given."""
    if not isinstance(value, float):  # A name, a count, or yes or no.
        shown = _values([value, words(value, "model"), words(value, "method")])
        return {_digest(each, exact=True) for each in shown}
    as_in_a_table = round(value, 3) or value
    forms = [*value * np.linspace(0.995, 1.005, 21), float(f"{value:.2g}"), as_in_a_table]
    scales = (1, 100) if abs(value) <= 1 else (1,)
    return {_digest(scale * form, exact=False) for form in forms for scale in scales}


def key_of(answer: Any) -> Key:
    """What `check` needs to know of an answer. The answer cannot be read from it."""
    return {"wanted": _wanted(answer), "accepted": [sorted(_accepted(v)) for v in _values(answer)]}


def fits(given: Any, key: Key) -> bool:
    """Whether an answer is that of a key. docs/teaching.md lists the forms that it may take.

    >>> [fits(each, key_of(0.14823)) for each in (0.15, "14.8% (12.5 to 17.3)", 0.1)]
    [True, True, False]
    """
    mine = [{_digest(each, exact=True), _digest(each, exact=False)} for each in _values(given)]
    if isinstance(given, Set):  # It has no order, so each value may stand anywhere.
        mine = [set().union(*mine)] * len(mine)
    return len(mine) == len(key["accepted"]) and all(map(set.intersection, mine, key["accepted"]))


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


def _key(exercise: str) -> Key | None:
    """An exercise's key: from its solution or, in a student's copy, from the stored ones."""
    root = project_root()
    if (stored := root / "notebooks" / "checks.json").exists():
        return json.loads(stored.read_bytes()).get(exercise)
    if not (path := root / "solutions" / f"{exercise}.py").is_file():
        raise HatelibError(f"There is no solutions/{path.name}. Copy the name from the exercise.")
    try:
        scope, _ = _solve(path)
    except NameError as error:
        raise HatelibError(
            f"The solution needs the notebook's `{error.name}`. Run all the cells above first."
        ) from None
    return key_of(scope["answer"]) if "answer" in scope else None


def check(exercise: str, given: Any) -> None:
    """Say whether an answer to an exercise, such as "02_1", is right."""
    if not (key := _key(exercise)):
        say(f"There is no answer here to check {exercise} by, so yours may well be right.")
    elif fits(given, key):
        say("✓ **Right.**")
    else:
        say(f"✗ **Not yet.** The answer is {key['wanted']}.")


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


def _output(path: Path) -> tuple[str, Key]:
    """What a solution shows, as HTML, and the key to any answer."""
    try:
        scope, shown = _solve(path)
        key = key_of(scope["answer"]) if "answer" in scope else {}
    except Exception as error:  # A solution may need a column or a model that this run lacks.
        return f"<p><em>It does not run on this data ({type(error).__name__}).</em></p>", {}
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
    return "<div class='shown'>" + "".join(parts).replace("\n", "&#10;") + "</div>", key


def show_solutions(notebook: str, *, train: Collection[int] = ()) -> None:
    """Show a notebook's solutions, folded, each with its output. Those that `train` are not run.

    It also notes the notebook's variables, so that `check` works whatever names a student reuses.
    """
    variables = get_ipython().user_ns
    variables[_BEFORE] = {name: each for name, each in variables.items() if name != _BEFORE}
    for path in sorted((project_root() / "solutions").glob(f"{notebook}_*.py")):
        trains = path.stem in (f"{notebook}_{number}" for number in train)
        output, key = (_NOT_RUN, {}) if trains else _output(path)
        # `make assignment` takes the keys from here, and so need not run the notebooks.
        display(Markdown(folded(path, output)), metadata={"keys": {path.stem: json.dumps(key)}})
