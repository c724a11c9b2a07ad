"""Telling a student whether an answer is right, by working out the solution's."""

from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.utils.capture import capture_output

from hatelib.errors import HatelibError
from hatelib.notebook.prose import say
from hatelib.notebook.workspace import project_root


def is_right(given: Any, answer: Any) -> bool:
    """Whether two answers agree. Numbers may be rounded to two or three figures.

    >>> is_right(0.148, 0.14823), is_right(14.8, 0.14823), is_right([1, 2], [1, 2, 3])
    (True, False, False)
    """
    given, answer = np.asarray(given), np.asarray(answer)
    if given.shape != answer.shape:
        return False
    if answer.dtype.kind == "f" and given.dtype.kind in "if":
        return bool(np.allclose(given, answer, rtol=0.005, atol=0.0006, equal_nan=True))
    return bool(given.tolist() == answer.tolist())


def check(exercise: str, given: Any) -> None:
    """Compare an answer to an exercise, such as "02_1", with its solution's `answer`."""
    path = project_root() / "solutions" / f"{exercise}.py"
    if not path.is_file():
        raise HatelibError(f"There is no solutions/{path.name}. Copy the name from the exercise.")
    scope = {name: each for name, each in get_ipython().user_ns.items() if name != "answer"}
    with capture_output(stderr=False):
        exec(compile(path.read_bytes(), path, "exec"), scope)
    if "answer" not in scope:
        say("This exercise has no one right answer. Compare yours with the solution.")
    elif is_right(given, scope["answer"]):
        say("✓ **Right.**")
    else:
        say("✗ **Not yet.** Give rates as fractions, so that 15% is 0.15, and in the order asked.")
